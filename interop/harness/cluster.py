"""Three servers, started as the manual says, and what can go wrong with them."""

import asyncio
import contextlib
import os
import threading
from collections.abc import Mapping
from typing import Any

from . import web
from .site import Process, Site
from .waiting import eventually

CLUSTER_PORT = 7848


class Node:
    """One member. Every port has its default number, on an address of the node's own."""

    def __init__(self, site: Site, ip: str, flags: list[str], env: Mapping[str, str]) -> None:
        self.ip = ip
        self.nacos, self.lookup_tcp, self.lookup_http, self.admin = (
            f"{ip}:{port}" for port in (8848, 4160, 4161, 4171)
        )
        self._site = site
        self._directory = site.directory("rollcall")
        self._command = [os.environ["ROLLCALL_BIN"], f"--bind={ip}", "--data-dir=data", *flags]
        self._env = {"ROLLCALL_CLUSTER_SECRET": "what these three nodes share", **env}
        self.process = self._launch()

    def start(self) -> None:
        self.process = self._launch()

    def await_ready(self) -> None:
        url = f"http://{self.nacos}/nacos/v1/console/health/readiness"
        eventually(lambda: web.call("GET", url), "OK")

    def stop(self) -> None:
        assert self.process.stop() == 0, "SIGTERM should end the server cleanly"

    def members(self) -> list[dict[str, Any]]:
        return list(web.get_json(f"http://{self.admin}/api/v1/cluster")["members"])

    def roles(self) -> list[str]:
        """Of the members that it can reach."""
        return sorted(member["role"] for member in self.members() if member["reachable"])

    def _launch(self) -> Process:
        return self._site.start(self._command, self._directory, self._env)


class Cluster:
    """The nodes call each other through relays, so that one of them can be cut off."""

    def __init__(self, site: Site, *flags: str, first_env: Mapping[str, str] | None = None) -> None:
        hidden = {site.claim_address(): site.claim_address() for _ in range(3)}
        self._hidden = hidden
        self._cut_off: str | None = None
        self._done = threading.Event()
        site.callback(self._done.set)
        threading.Thread(target=asyncio.run, args=[self._relay_until_done()], daemon=True).start()

        shared = [f"--peers={','.join(hidden)}", *flags]
        self.nodes = [
            Node(
                site,
                ip,
                [f"--advertise={ip}", f"--cluster-port={hidden[ip]}:{CLUSTER_PORT}", *shared],
                env or {},
            )
            for ip, env in zip(hidden, (first_env, None, None), strict=True)
        ]
        self.nacos = ",".join(node.nacos for node in self.nodes)
        self.await_whole()

    def await_whole(self) -> None:
        """Waits until every node is ready, and sees a leader and both other nodes."""
        for node in self.nodes:
            node.await_ready()
            eventually(node.roles, ["follower", "follower", "leader"])

    def leader(self) -> Node:
        self.await_whole()
        leaders = [m["address"] for m in self.nodes[0].members() if m["role"] == "leader"]
        return next(node for node in self.nodes if f"{node.ip}:{CLUSTER_PORT}" in leaders)

    def connections(self) -> int:
        return sum(member["connections"] or 0 for member in self.nodes[0].members())

    def cut_off(self, node: Node | None) -> None:
        """Holds what passes between `node` and the others, closing nothing. `None` heals."""
        self._cut_off = self._hidden[node.ip] if node else None

    async def _relay_until_done(self) -> None:
        async with await asyncio.start_server(self._relay, list(self._hidden), CLUSTER_PORT):
            while not self._done.is_set():
                await asyncio.sleep(0.1)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        target = self._hidden[writer.get_extra_info("sockname")[0]]
        ends = {target, writer.get_extra_info("peername")[0]}

        async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
            with contextlib.closing(sink), contextlib.suppress(OSError):
                while chunk := await source.read(65536):
                    while self._cut_off in ends:
                        await asyncio.sleep(0.05)
                    sink.write(chunk)
                    await sink.drain()

        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
            far = await asyncio.open_connection(target, CLUSTER_PORT)
            await asyncio.gather(copy(reader, far[1]), copy(far[0], writer))
