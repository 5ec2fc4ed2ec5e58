"""The scenarios' side of the line protocol that interop/README.md describes."""

import json
import queue
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from .site import BUILT, INTEROP, Site
from .waiting import DEADLINE, eventually

T = TypeVar("T")

# The JVMs' name for the site's address. Dubbo refuses to register an address that starts with 127.
SITE_NAME = "site.test"


class AgentError(Exception):
    """The SDK refused or failed an operation."""


@dataclass(frozen=True, eq=False)
class Program:
    """How to start an agent."""

    name: str
    command: Sequence[object]
    env: Mapping[str, str] = field(default_factory=dict)


def java(name: str, agent: str, main: str, *options: str) -> Program:
    """The classes of `agent`, run with the libraries collected under `name`."""
    return Program(
        name,
        [
            "java",
            *("-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"),
            "-Duser.home=.",
            "-Djdk.net.hosts.file=../hosts",
            "-Dcom.alibaba.nacos.client.local.ip=127.0.0.1",
            "-Dcom.alibaba.nacos.client.naming.local.ip=127.0.0.1",
            *options,
            f"--class-path={BUILT}/java/classes/{agent}:{BUILT}/java/lib/{name}/*",
            f"interop.{main}",
        ],
    )


def hosts_file(site: Site) -> str:
    """All the names that a JVM can resolve, which it reads from `hosts` beside its directory."""
    return f"{site.ip} {SITE_NAME}\n127.0.0.1 localhost {socket.gethostname()}\n"


def go(name: str) -> Program:
    return Program(name, [BUILT / "bin" / name])


def python(name: str, script: str, **env: str) -> Program:
    return Program(name, [BUILT / "venv/bin/python", INTEROP / "agents/python" / script], env)


def node(name: str, script: str) -> Program:
    return Program(name, ["node", INTEROP / "agents/node" / script])


class Feed(Generic[T]):
    """Everything that an SDK has told one listener, in order."""

    def __init__(self, decode: Callable[[Any], T]) -> None:
        self._decode = decode
        self.history: list[T] = []

    def append(self, value: Any) -> None:
        self.history.append(self._decode(value))

    def expect(self, value: T, seconds: float = DEADLINE) -> None:
        """Waits until `value` is the last thing that the listener heard."""
        eventually(lambda: self.history[-1] if self.history else None, value, seconds)


class Agent:
    """A running agent."""

    def __init__(self, site: Site, program: Program) -> None:
        self.name = program.name
        directory = site.directory(program.name)
        self.process = site.start(program.command, directory, program.env, piped=True)
        self._replies: queue.Queue[dict[str, Any]] = queue.Queue()
        self._feeds: list[Feed[Any]] = []
        threading.Thread(target=self._read, daemon=True).start()

    def call(self, op: str, **arguments: object) -> Any:
        print(json.dumps({"op": op, **arguments}), file=self.process.child.stdin, flush=True)
        try:
            reply = self._replies.get(timeout=2 * DEADLINE)
        except queue.Empty:
            raise AssertionError(f"{self.name} did not answer {op}") from None
        if "error" in reply:
            raise AgentError(f"{self.name}, {op}: {reply['error']}")
        return reply["result"]

    def listen(self, op: str, decode: Callable[[Any], T], **arguments: object) -> Feed[T]:
        feed = Feed(decode)
        self._feeds.append(feed)
        self.call(op, feed=len(self._feeds) - 1, **arguments)
        return feed

    def _read(self) -> None:
        """Ends when the agent does."""
        assert self.process.child.stdout
        for line in self.process.child.stdout:
            message = json.loads(line)
            if "feed" in message:
                self._feeds[message["feed"]].append(message["value"])
            else:
                self._replies.put(message)
        self._replies.put({"error": "the agent ended"})
