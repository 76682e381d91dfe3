"""Builds the REST API with the access rules that the settings ask for."""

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
from archiver.settings import Settings
from archiver.timings import Timings
from archiver_api.access.authorities import Authority, Kubernetes, Tokens
from archiver_api.access.clusters import TrustedClusters
from archiver_api.access.gate import Gate
from archiver_api.app import create_app
from archiver_api.context import Archive, Status
from archiver_api.http.budget import Budget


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
) -> FastAPI:
    authority: Authority | None = None
    trusted = None
    if settings.auth == "token":
        authority = Tokens(settings.token, settings.read_token)
    elif settings.auth == "kubernetes":
        assert cluster is not None
        authority = Kubernetes(cluster, timings.access_review)
        trusted = TrustedClusters(database, identity, settings.trust_cluster, timings.access_review)
    budget = Budget(settings.max_reads, settings.max_searches, settings.max_follows)
    gate = Gate(database, budget.queries, authority, settings.anonymous_namespace, settings.public_url, trusted)
    trusts_its_address = authority is None and is_loopback(settings.host)
    hosts = (
        [settings.host, urlsplit(settings.public_url or "").hostname or settings.host] if trusts_its_address else None
    )
    fetcher = Fetcher(database, storage)
    archive = Archive(
        database, fetcher, Diagnoser(fetcher, settings), LiveLogs(database), gate, status, budget, timings
    )
    return create_app(archive, status.unready, hosts)
