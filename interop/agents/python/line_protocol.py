"""The agent's side of the line protocol that interop/README.md describes."""

import asyncio
import json
import os
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

GROUP = "DEFAULT_GROUP"

_output_lock = threading.Lock()


@dataclass(frozen=True)
class Client:
    """The settings of one SDK client."""

    id: int
    server: str
    username: str
    password: str
    trusted_ca: str


@dataclass
class Request:
    """The arguments of every operation."""

    op: str
    client: Client
    name: str
    instance: dict[str, Any] = field(default_factory=dict)
    instances: list[dict[str, Any]] = field(default_factory=list)
    content: str = ""
    channel: str = ""
    feed: int = 0


def serve(perform: Callable[[Request], Awaitable[object]]) -> NoReturn:
    """Answers requests until standard input ends, then ends the process."""
    asyncio.run(_answer_all(perform))
    # The SDKs' threads would keep the interpreter alive.
    os._exit(0)


def emit(feed: int, value: object) -> None:
    """Reports what the SDK told the listener of a feed."""
    _send({"feed": feed, "value": value})


def require(accepted: bool) -> None:
    if not accepted:
        raise RuntimeError("the SDK returned False")


async def _answer_all(perform: Callable[[Request], Awaitable[object]]) -> None:
    while line := await asyncio.to_thread(sys.stdin.readline):
        arguments = json.loads(line)
        request = Request(client=Client(**arguments.pop("client")), **arguments)
        try:
            _send({"result": await perform(request)})
        except Exception as error:
            traceback.print_exc()
            _send({"error": repr(error)})


def _send(message: dict[str, object]) -> None:
    with _output_lock:
        print(json.dumps(message), flush=True)
