"""Finds the pod that a user means, and the container that tells most about it."""

from archiver.cli.terminal import note
from archiver.client import Client, ClientError, Experiment, Log, Pod
from archiver.errors import SettingsError

_MOST_NAMED = 5


def find_pod(client: Client, run: Experiment, name: str) -> Pod:
    """By its name or UID, or else by a start that only one name has."""
    try:
        return client.pod(run, name)
    except ClientError as error:
        if error.status != 404 or not (
            names := sorted({pod.name for pod in client.pods(run) if pod.name.startswith(name)})
        ):
            raise
    if len(names) > 1:
        listed = ", ".join(names[:_MOST_NAMED]) + ", …" * (len(names) > _MOST_NAMED)
        raise SettingsError(f"{len(names)} pods have a name that starts with {name!r}: {listed}. Give more of it.")
    note(f"{name} is taken for the pod {names[0]}.")
    return client.pod(run, names[0])


def blocking_log(pod: Pod) -> Log | None:
    """If the main container has not started: the last failed attempt of a container that has not succeeded since."""
    if pod.log():
        return None
    last_ended = {log.container: log for log in pod.logs if log.exit_code is not None}
    failed = [log for log in last_ended.values() if log.exit_code]
    # Sidecars are stopped after the failure, and may exit with an error of their own.
    return min(failed, key=lambda log: log.finished_at or pod.created_at, default=None)
