"""Whole applications on Spring Cloud Alibaba and Dubbo, with credentials."""

import json
from urllib.parse import urlencode

import pytest

from harness import sdks, web
from harness.accounts import Accounts
from harness.agent import SITE_NAME, Agent, AgentError, java
from harness.rollcall import Rollcall
from harness.waiting import DEADLINE, eventually

SPRING = java("spring", "spring", "SpringApp")
DUBBO = java(
    "dubbo",
    "dubbo",
    "DubboAgent",
    "-Ddubbo.network.interface.ignored=.*",
    # Otherwise a consumer falls back on interface-level addresses, which need no metadata store.
    "-Ddubbo.application.service-discovery.migration=FORCE_APPLICATION",
)

START_SECONDS = 3 * DEADLINE


@pytest.fixture
def server(site):
    return Rollcall(site, "--auth=always")


@pytest.fixture
def credentials(server):
    return Accounts(server).user("app", ":*:*", "rw")


def start_spring(site, server, name, credentials):
    port = site.port()
    settings = {
        "server.address": site.ip,
        "server.port": port,
        "spring.application.name": name,
        "spring.config.import": f"nacos:{name}.yaml",
        "spring.cloud.nacos.server-addr": server.nacos,
        "spring.cloud.nacos.discovery.ip": site.ip,
        "spring.cloud.loadbalancer.cache.enabled": "false",
        **{f"spring.cloud.nacos.{key}": value for key, value in credentials.items()},
    }
    arguments = [f"--{key}={value}" for key, value in settings.items()]
    process = site.start([*SPRING.command, *arguments], site.directory(name))

    def get(path):
        process.require_running()
        return web.call("GET", f"http://{site.ip}:{port}{path}")

    return process, get


def test_spring_application_starts_from_its_config_refreshes_and_calls_another(
    site, server, credentials, connect
):
    operator = connect(sdks.GO_2_3, server.nacos, **credentials)
    operator.publish_config("shop.yaml", "greeting: Welcome")
    operator.publish_config("warehouse.yaml", "greeting: In stock")
    _, shop = start_spring(site, server, "shop", credentials)
    eventually(lambda: shop("/greeting"), "Welcome", START_SECONDS)
    warehouse, _ = start_spring(site, server, "warehouse", credentials)
    eventually(lambda: shop("/greeting/warehouse"), "In stock", START_SECONDS)
    eventually(lambda: sorted(json.loads(shop("/services"))), ["shop", "warehouse"])

    operator.publish_config("warehouse.yaml", "greeting: Sold out")
    eventually(lambda: shop("/greeting/warehouse"), "Sold out")

    instances = operator.subscribe("warehouse")
    eventually(lambda: [len(listed) for listed in instances.history[-1:]], [1])
    warehouse.stop()
    instances.expect([])


def test_dubbo_consumer_finds_its_provider_through_the_metadata_store(site, server, credentials):
    registry = f"nacos://{server.nacos}?{urlencode(credentials)}"

    def export():
        provider, port = Agent(site, DUBBO), site.port()
        provider.call("export", registry=registry, host=SITE_NAME, port=port)
        return provider, f"Hello Ada, from port {port}"

    first, first_greeting = export()
    mapping = server.call_nacos(
        "GET", "/v1/cs/configs", dataId="interop.Greeter", group="mapping", **credentials
    )
    assert mapping == "greeter"

    consumer = Agent(site, DUBBO)
    consumer.call("refer", registry=registry)
    assert consumer.call("greet", name="Ada") == first_greeting

    def greeting():
        try:
            return consumer.call("greet", name="Ada")
        except AgentError as error:
            return error

    first.process.kill()
    _, second_greeting = export()
    eventually(greeting, second_greeting)
