"""What the event loop of a long-running process writes to the archiver's own log."""

import subprocess
import sys

_PROCESS = """
import asyncio, gc, socket, ssl
from archiver.service.lifecycle import run_until_signalled

async def abandon_handshakes():
    with socket.create_server(("127.0.0.1", 0)) as server:
        for steps in range(1, 6):
            own = socket.create_connection(server.getsockname())
            server.accept()[0].close()
            options = {"sock": own, "ssl": ssl.create_default_context(), "server_hostname": "localhost"}
            task = asyncio.create_task(asyncio.get_running_loop().create_connection(asyncio.Protocol, **options))
            for _ in range(steps):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

async def write_too_late():
    loop = asyncio.get_running_loop()
    transport, _ = await loop.create_connection(asyncio.Protocol, sock=socket.socketpair()[0])
    transport.abort()
    await asyncio.sleep(0)
    try:
        transport.write(b"alert")
    except RuntimeError as error:  # as uvloop's TLS layer reports it
        loop.call_exception_handler({"message": "Fatal error", "exception": error, "transport": transport})
    else:
        raise AssertionError("uvloop no longer raises")

async def fail():
    raise ConnectionResetError("in a task")

async def serve():
    await abandon_handshakes()
    await write_too_late()
    await asyncio.wait([asyncio.create_task(fail())])
    gc.collect()

run_until_signalled(serve, print)
"""


def test_a_task_that_fails_is_reported_and_a_lost_tls_connection_is_not():
    output = subprocess.run([sys.executable, "-c", _PROCESS], capture_output=True, text=True, check=True).stderr
    assert "ConnectionResetError: in a task" in output
    assert output.count("Traceback") == 1
