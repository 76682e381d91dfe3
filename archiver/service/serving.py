"""Builds the REST API with the access rules that the settings ask for."""

import contextlib
import secrets
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from fastapi import FastAPI

from archiver.catalog import Database
from archiver.cluster import Cluster
from archiver.diagnosis.diagnoser import Diagnoser
from archiver.errors import SettingsError
from archiver.logs.reading.fetching import Fetcher
from archiver.logs.reading.live_logs import LiveLogs
from archiver.model.run import ClusterIdentity
from archiver.objects import Storage
from archiver.service.listening import is_loopback
from archiver.service.starting import make_data_folder
from archiver.settings import Settings
from archiver.timings import Timings
from archiver_api.access.accounts import OwnAccount, can_tell_accounts
from archiver_api.access.authorities import Authority, Kubernetes, Tokens
from archiver_api.access.clusters import TrustedClusters
from archiver_api.access.gate import Gate
from archiver_api.app import create_app
from archiver_api.context import Archive, Status
from archiver_api.http.budget import Budget


class LocalToken(NamedTuple):
    """Stands for the server's own account, on a system that cannot say who is calling."""

    value: str
    file: Path


@contextlib.contextmanager
def local_token_for(settings: Settings, listener: socket.socket) -> Iterator[LocalToken | None]:
    """Makes such a token if one is needed, in a file that only this account can read."""
    if settings.auth is not None or can_tell_accounts(listener):
        yield None
        return
    token = LocalToken(secrets.token_urlsafe(32), settings.data_dir / f"archiver-token-{listener.getsockname()[1]}")
    make_data_folder(settings.data_dir)
    try:
        token.file.unlink(missing_ok=True)
        token.file.touch(0o600, exist_ok=False)
        token.file.write_text(token.value)
    except OSError as error:
        raise SettingsError(f"Cannot write {token.file}: {error.strerror}. Check --data-dir, or give --auth.") from None
    try:
        yield token
    finally:
        token.file.unlink(missing_ok=True)


def check_auth(settings: Settings) -> None:
    if settings.auth is None and not is_loopback(settings.host):
        raise SettingsError(
            f"On {settings.host} others can reach the logs, so choose how callers are checked: "
            "--auth kubernetes, --auth token, or --auth none to let everyone read and remove."
        )
    if settings.auth == "token" and not (settings.token or settings.read_token):
        raise SettingsError("--auth token needs a token. Set ARCHIVER_TOKEN, ARCHIVER_READ_TOKEN or both.")


def build_api(
    settings: Settings,
    database: Database,
    storage: Storage,
    cluster: Cluster | None,
    identity: ClusterIdentity,
    status: Status,
    timings: Timings,
    local_token: LocalToken | None,
) -> FastAPI:
    authority: Authority | None = None
    trusted = own_account = None
    if settings.auth is None:
        authority = Tokens(local_token and local_token.value, None)
        own_account = OwnAccount(local_token and local_token.file)
    elif settings.auth == "token":
        authority = Tokens(settings.token, settings.read_token)
    elif settings.auth == "kubernetes":
        assert cluster is not None
        authority = Kubernetes(cluster, timings.access_review)
        trusted = TrustedClusters(database, identity, settings.trust_cluster, timings.access_review)
    budget = Budget(settings.max_reads, settings.max_searches, settings.max_follows)
    gate = Gate(
        database, budget.queries, authority, settings.anonymous_namespace, settings.public_url, trusted, own_account
    )
    trusts_its_address = settings.auth in (None, "none") and is_loopback(settings.host)
    hosts = (
        [settings.host, urlsplit(settings.public_url or "").hostname or settings.host] if trusts_its_address else None
    )
    fetcher = Fetcher(database, storage)
    archive = Archive(
        database, fetcher, Diagnoser(fetcher, settings), LiveLogs(database), gate, status, budget, timings
    )
    return create_app(archive, status.unready, hosts, settings.public_url)
