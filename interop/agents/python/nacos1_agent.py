"""Drives version 1 of the Nacos Python SDK, which speaks HTTP and polls."""

from functools import cache

import nacos
from nacos.listener import SubscribeListener

from line_protocol import GROUP, Client, Request, emit, require, serve

HEARTBEAT_SECONDS = 5
POLL_SECONDS = 1


@cache
def connect(client: Client) -> nacos.NacosClient:
    sdk = nacos.NacosClient(
        client.server, username=client.username, password=client.password, logDir="."
    )
    sdk.set_options(snapshot_base=f"cache-{client.id}")
    return sdk


def subscribe(sdk: nacos.NacosClient, service: str, feed: int) -> None:
    def report(*_change: object) -> None:
        known = sdk.subscribed_local_manager.get_local_instances(service) or {}
        emit(feed, [entry.instance for entry in known.values()])

    sdk.subscribe(SubscribeListener(report, "agent"), POLL_SECONDS, service)
    # The SDK is silent about its first poll.
    report()


async def perform(request: Request) -> object:
    sdk, name, instance = connect(request.client), request.name, request.instance
    match request.op:
        case "register":
            require(sdk.add_naming_instance(name, **instance, heartbeat_interval=HEARTBEAT_SECONDS))
        case "deregister":
            key = {member: instance[member] for member in ("ip", "port", "ephemeral")}
            require(sdk.remove_naming_instance(name, **key))
        case "query":
            return sdk.list_naming_instance(name)["hosts"]
        case "subscribe":
            subscribe(sdk, name, request.feed)
        case "get_config":
            return sdk.get_config(name, GROUP) or ""
        case "publish_config":
            require(sdk.publish_config(name, GROUP, request.content))
        case "remove_config":
            require(sdk.remove_config(name, GROUP))
        case "listen_config":
            sdk.add_config_watcher(
                name, GROUP, lambda new: emit(request.feed, new["content"] or "")
            )
        case unknown:
            raise ValueError(f"unknown operation {unknown}")
    return None


if __name__ == "__main__":
    serve(perform)
