"""A real nsqd."""

from typing import Any

from . import web
from .rollcall import Rollcall
from .site import BUILT, Site
from .waiting import eventually


class Nsqd:
    """A broker whose only lookup server is `server`."""

    def __init__(self, site: Site, server: Rollcall) -> None:
        self.tcp, self.http = (f"{site.ip}:{site.port()}" for _ in range(2))
        command = [
            BUILT / "bin/nsqd",
            f"--tcp-address={self.tcp}",
            f"--http-address={self.http}",
            f"--broadcast-address={site.ip}",
            f"--lookupd-tcp-address={server.lookup_tcp}",
            "--e2e-processing-latency-percentile=0.99",
        ]
        self.process = site.start(command, site.directory("nsqd"))
        # nsqd asks for a new topic's channels only once it has read the reply to its IDENTIFY.
        log = self.process.directory / "output.log"
        eventually(lambda: "peer info" in log.read_text(), True)
        eventually(lambda: web.call("GET", f"http://{self.http}/ping"), "OK")

    def create_channel(self, topic: str, channel: str) -> None:
        web.call("POST", f"http://{self.http}/topic/create", topic=topic)
        web.call("POST", f"http://{self.http}/channel/create", topic=topic, channel=channel)

    def publish(self, topic: str, messages: list[str]) -> None:
        web.call("POST", f"http://{self.http}/mpub", "\n".join(messages), topic=topic)

    def topics(self) -> dict[str, Any]:
        """The broker's own statistics, by topic."""
        stats = web.get_json(f"http://{self.http}/stats", format="json")
        return {topic["topic_name"]: topic for topic in stats["topics"] or []}

    def channels(self, topic: str, figure: str) -> dict[str, Any]:
        """One of the broker's own statistics, for each channel of a topic."""
        return {c["channel_name"]: c[figure] for c in self.topics()[topic]["channels"]}


def producers(server: Rollcall, topic: str) -> set[str]:
    """The HTTP addresses of the brokers that a lookup of `topic` returns."""
    found = web.get_json(f"http://{server.lookup_http}/lookup", topic=topic)["producers"]
    return {f"{producer['broadcast_address']}:{producer['http_port']}" for producer in found}
