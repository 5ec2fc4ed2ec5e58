"""The HTTP-era SDKs: leases, light heartbeats and UDP push."""

from dataclasses import replace

import pytest

from harness import sdks
from harness.client import Client, Instance
from harness.relay import Relay
from harness.waiting import eventually

STAYER = Instance(8001)
VISITOR = Instance(8002)


@pytest.mark.parametrize("sdk", sdks.HTTP)
def test_silent_provider_turns_unhealthy_then_leaves_while_a_beating_one_stays(
    server, connect, sdk
):
    consumer = connect(sdk, server.nacos)
    consumer.register("orders", STAYER)
    provider = connect(sdk, server.nacos)
    provider.register("orders", VISITOR)
    orders = consumer.subscribe("orders")
    orders.expect([STAYER, VISITOR])
    settled = len(orders.history)

    provider.agent.process.kill()
    orders.expect([STAYER, replace(VISITOR, healthy=False)])
    orders.expect([STAYER])
    assert all(STAYER in listed for listed in orders.history[settled:])


@pytest.mark.parametrize("sdk", sdks.UDP_PUSH)
def test_changes_arrive_by_udp_when_polling_cannot_work(site, server, connect, sdk):
    provider = connect(sdks.GO_2_3, server.nacos)
    provider.register("orders", STAYER)
    relay = Relay(site, server)
    orders = connect(sdk, relay.nacos).subscribe("orders")
    orders.expect([STAYER])
    relay.cut()

    Client(provider.agent, server.nacos).register("orders", VISITOR)
    orders.expect([STAYER, VISITOR])

    # Long enough to be sent compressed. It follows only if the first push was acknowledged.
    crowd = [Instance(9000 + n) for n in range(20)]
    provider.register_batch("orders", crowd)
    orders.expect([VISITOR, *crowd], seconds=8)


def test_s26_light_heartbeat_to_a_new_server_brings_the_instance_back(site, server, connect):
    relay = Relay(site, server)
    provider = Instance(8001, metadata={"version": "7"})
    connect(sdks.JAVA_1_4, relay.nacos).register("orders", provider)

    def light_beats():
        return relay.to_server.count(b"/instance/beat") - relay.to_server.count(b"\r\n\r\nbeat=")

    eventually(lambda: b"\r\n\r\nbeat=" in relay.to_server and light_beats() > 0, True)
    server.replace()

    connect(sdks.GO_2_3, server.nacos).subscribe("orders").expect([provider])
    assert b'"code":20404' in relay.to_client
