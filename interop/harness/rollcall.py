"""The server under test."""

import os
import shutil

from . import web
from .site import Site
from .waiting import eventually


class Rollcall:
    """One server, which keeps its addresses across restarts."""

    def __init__(self, site: Site, *flags: str) -> None:
        self._site = site
        self._directory = site.directory("rollcall")
        self._data = self._directory / "data"
        names = ("nacos", "lookup-tcp", "lookup-http", "admin", "dns")
        ports = {name: site.port() for name in names}
        self._command = [
            os.environ["ROLLCALL_BIN"],
            f"--bind={site.ip}",
            f"--data-dir={self._data}",
            *(f"--{name}-port={port}" for name, port in ports.items()),
            *flags,
        ]
        self.nacos_port = ports["nacos"]
        self.nacos, self.lookup_tcp, self.lookup_http, self.admin, self.dns = (
            f"{site.ip}:{port}" for port in ports.values()
        )
        self.start()

    def start(self) -> None:
        self.process = self._site.start(self._command, self._directory)
        eventually(self._readiness, "OK")

    def stop(self) -> None:
        assert self.process.stop() == 0, "SIGTERM should end the server cleanly"

    def restart(self) -> None:
        self.stop()
        self.start()

    def replace(self) -> None:
        """Puts a server that remembers nothing in this one's place."""
        self.stop()
        shutil.rmtree(self._data)
        self.start()

    def admin_credentials(self) -> dict[str, str]:
        """Of a server that asks for credentials, and so has made a random password."""
        password = (self._data / "admin-password").read_text().strip()
        return {"username": "admin", "password": password}

    def call_nacos(self, method: str, path: str, **query: object) -> str:
        return web.call(method, f"http://{self.nacos}/nacos{path}", None, **query)

    def metric(self, name: str) -> float:
        """The sum over its labels."""
        lines = web.call("GET", f"http://{self.admin}/metrics").splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name + "{"))

    def _readiness(self) -> str:
        self.process.require_running()
        return self.call_nacos("GET", "/v1/console/health/readiness")
