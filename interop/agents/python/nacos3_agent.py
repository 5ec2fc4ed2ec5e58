"""Drives version 3 of the Nacos Python SDK, which speaks gRPC."""

from typing import Any

from v2 import nacos
from v2.nacos.utils.net_util import NetUtils

from line_protocol import GROUP, Client, Request, emit, require, serve

# The SDK would report the machine's own address, and has no option for it.
NetUtils.get_local_ip = staticmethod(lambda: "127.0.0.1")

naming_services: dict[Client, nacos.NacosNamingService] = {}
config_services: dict[Client, nacos.NacosConfigService] = {}


def settings(client: Client) -> nacos.ClientConfig:
    config = (
        nacos.ClientConfigBuilder()
        .server_address(client.server)
        .username(client.username)
        .password(client.password)
        .cache_dir(f"cache-{client.id}")
        .log_dir(".")
        .load_cache_at_start(False)
        .build()
    )
    config.set_update_cache_when_empty(True)
    return config


def described(hosts: list[nacos.Instance]) -> list[dict[str, Any]]:
    return [host.model_dump() for host in hosts]


async def perform_naming(sdk: nacos.NacosNamingService, request: Request) -> object:
    service = {"service_name": request.name}

    async def on_change(hosts: list[nacos.Instance]) -> None:
        emit(request.feed, described(hosts))

    match request.op:
        case "register":
            instance = nacos.RegisterInstanceParam(**service, **request.instance)
            require(await sdk.register_instance(instance))
        case "register_batch":
            members = [nacos.RegisterInstanceParam(**service, **i) for i in request.instances]
            batch = nacos.BatchRegisterInstanceParam(**service, instances=members)
            require(await sdk.batch_register_instances(batch))
        case "deregister":
            instance = nacos.DeregisterInstanceParam(**service, **request.instance)
            require(await sdk.deregister_instance(instance))
        case "query":
            query = nacos.ListInstanceParam(**service, subscribe=False, healthy_only=None)
            return described(await sdk.list_instances(query))
        case "subscribe":
            subscription = nacos.SubscribeServiceParam(**service, subscribe_callback=on_change)
            await sdk.subscribe(subscription)
        case unknown:
            raise ValueError(f"unknown operation {unknown}")
    return None


async def perform_config(sdk: nacos.NacosConfigService, request: Request) -> object:
    config = nacos.ConfigParam(data_id=request.name, group=GROUP, content=request.content)

    async def on_change(_tenant: str, _group: str, _data_id: str, content: str) -> None:
        emit(request.feed, content or "")

    match request.op:
        case "get_config":
            return await sdk.get_config(config) or ""
        case "publish_config":
            require(await sdk.publish_config(config))
        case "remove_config":
            require(await sdk.remove_config(config))
        case "listen_config":
            await sdk.add_listener(request.name, GROUP, on_change)
        case unknown:
            raise ValueError(f"unknown operation {unknown}")
    return None


async def perform(request: Request) -> object:
    client = request.client
    if request.op.endswith("_config"):
        if client not in config_services:
            connect = nacos.NacosConfigService.create_config_service
            config_services[client] = await connect(settings(client))
        return await perform_config(config_services[client], request)
    if client not in naming_services:
        connect = nacos.NacosNamingService.create_naming_service
        naming_services[client] = await connect(settings(client))
    return await perform_naming(naming_services[client], request)


if __name__ == "__main__":
    serve(perform)
