"""The operations of one SDK client inside an agent."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from .agent import Agent, Feed

_ids = itertools.count(1)


@dataclass(frozen=True)
class Instance:
    """A provider. Scenarios tell providers apart by port."""

    port: int
    ip: str = "127.0.0.1"
    healthy: bool = True
    metadata: Mapping[str, str] = field(default_factory=dict)


def _instances(hosts: list[dict[str, Any]]) -> list[Instance]:
    listed = (Instance(h["port"], h["ip"], h["healthy"], h["metadata"] or {}) for h in hosts)
    return sorted(listed, key=lambda instance: instance.port)


class Client:
    """The SDK connects when the first operation needs it."""

    def __init__(
        self,
        agent: Agent,
        server: str,
        username: str = "",
        password: str = "",
        trusted_ca: str = "",
    ) -> None:
        """`trusted_ca` is the path of a PEM file. It turns TLS on, in the Java SDKs alone."""
        self.agent = agent
        self._settings = {
            "id": next(_ids),
            "server": server,
            "username": username,
            "password": password,
            "trusted_ca": trusted_ca,
        }

    def register(self, service: str, instance: Instance, ephemeral: bool = True) -> None:
        self._call("register", service, instance=asdict(instance) | {"ephemeral": ephemeral})

    def register_batch(self, service: str, instances: list[Instance]) -> None:
        batch = [asdict(instance) | {"ephemeral": True} for instance in instances]
        self._call("register_batch", service, instances=batch)

    def deregister(self, service: str, instance: Instance, ephemeral: bool = True) -> None:
        self._call("deregister", service, instance=asdict(instance) | {"ephemeral": ephemeral})

    def query(self, service: str) -> list[Instance]:
        """The instances, by port."""
        return _instances(self._call("query", service))

    def subscribe(self, service: str) -> Feed[list[Instance]]:
        """Feeds the instances, by port."""
        return self.agent.listen("subscribe", _instances, client=self._settings, name=service)

    def watch_services(self, pattern: str) -> Feed[set[str]]:
        return self.agent.listen("watch_services", set, client=self._settings, name=pattern)

    def get_config(self, data_id: str) -> str:
        """The content, which is empty for a missing config."""
        return str(self._call("get_config", data_id))

    def publish_config(self, data_id: str, content: str) -> None:
        self._call("publish_config", data_id, content=content)

    def remove_config(self, data_id: str) -> None:
        self._call("remove_config", data_id)

    def listen_config(self, data_id: str) -> Feed[str]:
        return self.agent.listen("listen_config", str, client=self._settings, name=data_id)

    def watch_configs(self, pattern: str) -> Feed[set[str]]:
        return self.agent.listen("watch_configs", set, client=self._settings, name=pattern)

    def consume(self, topic: str, channel: str) -> Feed[str]:
        """Feeds each NSQ message. The server is a lookup HTTP address."""
        return self.agent.listen("consume", str, client=self._settings, name=topic, channel=channel)

    def _call(self, op: str, name: str, **arguments: object) -> Any:
        return self.agent.call(op, client=self._settings, name=name, **arguments)
