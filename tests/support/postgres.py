"""PostgreSQL servers of a test's own, for a failover that must not touch the testbed's."""

import contextlib
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.archivers import free_port
from tests.support.waiting import eventually

_AS_POSTGRES = "setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"


def _program(name):
    return *_AS_POSTGRES, max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))


class Server(contextlib.AbstractContextManager):
    """A primary or, given `standby_of`, a standby that streams from it."""

    def __init__(self, standby_of=None):
        self.port, self._folder = free_port(), tempfile.mkdtemp()
        shutil.chown(self._folder, "postgres")
        if standby_of:
            make = *_program("pg_basebackup"), "-R", "-cfast", "-h127.0.0.1", f"-p{standby_of.port}"
        else:
            make = *_program("initdb"), "-Atrust", "-EUTF8"
        subprocess.run([*make, "--no-sync", "-D", self._folder], check=True, capture_output=True, cwd="/")
        self._process = None
        self.start()

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self, as_standby=False):
        if as_standby:
            Path(self._folder, "standby.signal").touch()
        flags = "-D", self._folder, "-h127.0.0.1", f"-p{self.port}", "-k", "", "-F"
        self._process = subprocess.Popen([*_program("postgres"), *flags], stderr=subprocess.DEVNULL, cwd="/")
        eventually(lambda: self.sql("SELECT true"), 60, retry_on=psycopg.OperationalError)

    def crash(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def sql(self, statement):
        with psycopg.connect(host="127.0.0.1", port=self.port, user="postgres", autocommit=True) as connection:
            result = connection.execute(statement)
            return result.description and result.fetchone()[0]
