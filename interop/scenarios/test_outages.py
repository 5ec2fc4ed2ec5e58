"""Trouble on the server neither shortens a list nor leaves ghosts in it."""

import time

import pytest

from harness import sdks
from harness.agent import Agent
from harness.client import Client, Instance
from harness.rollcall import Rollcall

FLEET = {sdks.GO_2_3: 60, sdks.NODE: 50, sdks.GO_1: 40, sdks.JAVA_2_5: 30, sdks.JAVA_1_4: 20}
FLEET_GRACE_SECONDS = 30
FREEZE_SECONDS = 20
# Health checks time out after 3 s, so those sent in this time are all still waiting.
UNANSWERED_SECONDS = 2.8
# The server's checkpoint is at most a second behind.
CHECKPOINT_SECONDS = 2
# For a removal that is due to reach a subscriber on a busy machine.
SLACK_SECONDS = 10


def restart(server, meanwhile):
    server.stop()
    meanwhile()
    server.start()


def crash(server, meanwhile):
    time.sleep(CHECKPOINT_SECONDS)
    server.process.kill()
    meanwhile()
    server.start()


def freeze(server, meanwhile):
    server.process.freeze()
    meanwhile()
    time.sleep(FREEZE_SECONDS)
    server.process.thaw()


def freeze_then_crash(server, meanwhile):
    """A Go SDK whose health check and stream fail together may reconnect twice.

    It registers on the first connection, and closes that one before it registers on the second.
    """
    time.sleep(CHECKPOINT_SECONDS)
    server.process.freeze()
    time.sleep(UNANSWERED_SECONDS)
    server.process.kill()
    meanwhile()
    server.start()


def ride_out(outage, server, grace_seconds, connect, survivors, feeds):
    """Two providers die during the outage. Each feed must lose them, and no survivor."""
    doomed = {}
    for port, sdk in enumerate([sdks.GO_2_3, sdks.GO_1], start=20001):
        doomed[port] = connect(sdk, server.nacos)
        doomed[port].register("orders", Instance(port))
    for feed in feeds:
        feed.expect([*survivors, *map(Instance, doomed)])
    settled = [len(feed.history) for feed in feeds]

    outage(server, meanwhile=lambda: [client.agent.process.kill() for client in doomed.values()])
    grace_ends = time.monotonic() + grace_seconds
    for feed in feeds:
        feed.expect(survivors, seconds=grace_ends + SLACK_SECONDS - time.monotonic())

    # Past the grace period only providers that came back are listed. The latecomer marks a list
    # as one from after that time.
    time.sleep(max(0, grace_ends + 1 - time.monotonic()))
    latecomer = Instance(30001)
    connect(sdks.GO_2_3, server.nacos).register("orders", latecomer)
    for feed, start in zip(feeds, settled, strict=True):
        feed.expect([*survivors, latecomer])
        for listed in feed.history[start:]:
            missing = [survivor.port for survivor in survivors if survivor not in listed]
            assert not missing, f"a list lacked the live providers on ports {missing}"


@pytest.mark.parametrize("outage", [restart, crash, freeze, freeze_then_crash])
def test_subscribers_never_see_fewer_than_200_providers(site, connect, outage):
    server = Rollcall(site, f"--grace-period={FLEET_GRACE_SECONDS}s")
    providers = []
    for sdk, count in FLEET.items():
        agent = Agent(site, sdk)
        for _ in range(count):
            providers.append(Instance(8001 + len(providers)))
            Client(agent, server.nacos).register("orders", providers[-1])
    assert len(providers) == 200

    subscribers = [sdks.JAVA_2_5, sdks.JAVA_1_4, sdks.GO_2_3]
    feeds = [connect(sdk, server.nacos).subscribe("orders") for sdk in subscribers]
    ride_out(outage, server, FLEET_GRACE_SECONDS, connect, providers, feeds)


@pytest.mark.parametrize("sdk", sdks.NACOS)
def test_each_sdk_is_back_before_the_grace_period_ends(site, connect, sdk):
    grace_seconds = sdks.recovery_seconds(sdk)
    server = Rollcall(site, f"--grace-period={grace_seconds}s")
    provider = connect(sdk, server.nacos)
    provider.register("orders", Instance(8001))

    # Python 1's subscription ends for good at one failed poll.
    watcher = Agent(site, sdks.GO_1) if sdk is sdks.PYTHON_1 else provider.agent
    orders = Client(watcher, server.nacos).subscribe("orders")
    ride_out(restart, server, grace_seconds, connect, [Instance(8001)], [orders])
