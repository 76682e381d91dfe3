"""`archiver demo`: the real service, watching a simulated cluster on which a job runs and is deleted."""

import asyncio
import socket
import tempfile
from functools import partial
from pathlib import Path

import httpx

from archiver.demo import story
from archiver.demo.cluster import SimulatedCluster
from archiver.errors import ArchiverError
from archiver.service.process import Role, Service
from archiver.settings import Settings
from archiver.tasks import in_thread

_PATIENCE = 60
_say = partial(print, flush=True)


def show(given: Settings, once: bool) -> None:
    """Of the given settings only the address counts, so that the demo cannot touch a real archive or cluster."""
    with tempfile.TemporaryDirectory(prefix="archiver-demo-") as folder, SimulatedCluster(Path(folder)) as cluster:
        port = given.port if "port" in given.model_fields_set or _is_free(given.host, given.port) else 0
        settings = Settings(
            data_dir=Path(folder, "data"),
            kubeconfig=cluster.kubeconfig,
            host=given.host,
            port=port,
            auth=given.auth if given.auth == "none" else None,
        )
        _say("The cluster in this demo is simulated. The archiver is the real one, in a temporary folder.\n")
        Service(Role.SERVE, settings).run(partial(_tell, cluster, once))


async def _tell(cluster: SimulatedCluster, once: bool, service: Service) -> None:
    printed: dict[str, bytes] = {}
    experiment = await in_thread(story.play, cluster, _say, printed)
    url = f"{service.address}/api/v1/experiments/{experiment}"
    async with httpx.AsyncClient(trust_env=False) as client:
        try:
            async with asyncio.timeout(_PATIENCE):
                while not (await client.get(url)).json().get("finished_at"):  # noqa: ASYNC110
                    await asyncio.sleep(0.2)
        except TimeoutError:
            raise ArchiverError("The demo's job was not archived in time. This is a bug; please report it.") from None
        _say("\nThe archive still has them, and each matches what the pod printed:\n")
        for name, text in printed.items():
            reply = await client.get(f"{url}/pods/{name}/logs")
            if reply.content != text:
                raise ArchiverError(
                    f"The archived log of {name} is not what it printed. This is a bug; please report it."
                )
            lines = reply.text.splitlines()
            _say(f"  {name}: {len(lines)} lines, {reply.headers['Log-Completeness']}\n    {lines[-1]}")
    if once:
        service.stop()
        return
    _say(f"\nOpen {service.address}/docs, or try in another terminal:\n")
    for path in ("", "/pods", "/events", f"/pods/{list(printed)[-1]}/logs?tail=5"):
        _say(f"  curl '{url}{path}'")
    _say("\nCtrl-C ends the demo and removes its folder.")


def _is_free(host: str, port: int) -> bool:
    try:
        socket.create_server((host, port)).close()
    except OSError:
        return False
    return True
