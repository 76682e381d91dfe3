"""Runs a kubeconfig's exec plugin, which gives a token or a client certificate."""

import asyncio
import contextlib
import json
import logging
import os
from asyncio.subprocess import DEVNULL, PIPE

from archiver.model import Json

logger = logging.getLogger(__name__)

_PATIENCE = 300  # seconds; it may wait for somebody to sign in


async def run_plugin(plugin: Json, cluster: Json) -> Json:
    """Returns the `status` of its ExecCredential. `cluster` is what a plugin that asks for it is told."""
    command, version = plugin["command"], plugin["apiVersion"]
    spec = {"interactive": False} | ({"cluster": cluster} if plugin.get("provideClusterInfo") else {})
    env = {**os.environ, **{each["name"]: str(each["value"]) for each in plugin.get("env") or ()}}
    env["KUBERNETES_EXEC_INFO"] = json.dumps({"apiVersion": version, "kind": "ExecCredential", "spec": spec})
    arguments = map(str, plugin.get("args") or ())
    try:
        process = await asyncio.create_subprocess_exec(
            command, *arguments, env=env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
        )
    except OSError as error:
        hint = " ".join(plugin.get("installHint", "").split())
        raise ValueError(f"the plugin {command} cannot be run: {error.strerror}. {hint}".strip(". ")) from None
    assert process.stdout is not None
    assert process.stderr is not None
    try:
        async with asyncio.timeout(_PATIENCE):
            output, complaint, code = await asyncio.gather(
                process.stdout.read(), _pass_on(process.stderr), process.wait()
            )
    except TimeoutError:
        raise ValueError(f"the plugin {command} gave no answer within {_PATIENCE} s") from None
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if code:
        raise ValueError(f"the plugin {command} exited with {code}: {complaint}")
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        status: Json = json.loads(output)["status"]
        if status.get("token") or (status["clientCertificateData"] and status["clientKeyData"]):
            return status
    raise ValueError(f"the plugin {command} gave no ExecCredential with a token, or with a certificate and its key")


async def _pass_on(stderr: asyncio.StreamReader) -> str:
    """Logs what the plugin says as it comes, since that may be an address to sign in at. Returns its last words."""
    last = ""
    while text := await stderr.read(4096):
        last = " ".join(text.decode(errors="replace").split()) or last
        logger.info("The credential plugin says: %s", last)
    return last[-300:]
