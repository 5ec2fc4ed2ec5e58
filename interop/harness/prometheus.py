"""A real Prometheus, run on the configuration that is shipped."""

import shutil
from typing import Any

from . import web
from .rollcall import Rollcall
from .site import BUILT, INTEROP, Site

DEPLOY = INTEROP.parent / "deploy"
PROGRAMS = BUILT / "prometheus/usr/bin"


class Prometheus:
    """Only the server's address and the intervals are changed. `more_jobs` is YAML."""

    def __init__(self, site: Site, server: Rollcall, more_jobs: str) -> None:
        directory = site.directory("prometheus")
        shutil.copy(DEPLOY / "prometheus/alerts.yml", directory)
        shipped = (DEPLOY / "prometheus/prometheus.yml").read_text()
        adapted = shipped.replace("127.0.0.1:4171", server.admin).replace("15s", "2s")
        (directory / "prometheus.yml").write_text(adapted + more_jobs)
        self._address = f"{site.ip}:{site.port()}"
        command = [
            PROGRAMS / "prometheus",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={self._address}",
        ]
        site.start(command, directory)

    def ask(self, path: str, **query: object) -> Any:
        return web.get_json(f"http://{self._address}/api/v1/{path}", **query)["data"]

    def values(self, expression: str, label: str) -> dict[str, float]:
        """The value of each series, by one of its labels."""
        found = self.ask("query", query=expression)["result"]
        return {series["metric"].get(label, ""): float(series["value"][1]) for series in found}
