"""Real SDKs are moved to Rollcall while `rollcall migrate --follow` runs."""

import os

from harness import sdks
from harness.client import Instance
from harness.relay import Relay
from harness.rollcall import Rollcall
from harness.waiting import eventually

PROVIDERS = [sdks.JAVA_2_5, sdks.JAVA_1_4, sdks.GO_2_3, sdks.GO_1, sdks.NODE, sdks.PYTHON_1]
CONSUMERS = [sdks.JAVA_2_5, sdks.JAVA_1_4, sdks.GO_2_3]


def cut_over(site, connect, old, new, stop_old):
    """The relay stands for the name or load balancer that the applications are given."""
    front = Relay(site, old)
    instances = [Instance(20001 + n, metadata={"sdk": sdk.name}) for n, sdk in enumerate(PROVIDERS)]
    for sdk, instance in zip(PROVIDERS, instances, strict=True):
        connect(sdk, front.nacos).register("orders", instance)
    consumers = [connect(sdk, front.nacos) for sdk in CONSUMERS]
    consumers[0].publish_config("app", "before")
    feeds = [consumer.subscribe("orders") for consumer in consumers]
    for feed in feeds:
        feed.expect(instances)

    command = [os.environ["ROLLCALL_BIN"], "migrate", f"--from={old.nacos}", "--follow"]
    site.start([*command, f"--server={new.admin}", "--interval=1s"], site.directory("migrate"))
    # This one is on the new server before any provider is.
    early = connect(sdks.GO_2_3, new.nacos)
    eventually(lambda: new.metric("rollcall_provisional_instances"), len(instances))
    feeds.append(early.subscribe("orders"))
    feeds[-1].expect(instances)
    settled = [len(feed.history) for feed in feeds]

    front.point_at(new)
    stop_old()
    eventually(lambda: new.metric("rollcall_provisional_instances"), 0)
    newcomer = Instance(20100)
    early.register("orders", newcomer)
    for feed, since in zip(feeds, settled, strict=True):
        feed.expect([*instances, newcomer])
        assert all(seen[: len(instances)] == instances for seen in feed.history[since:])
    assert early.get_config("app") == "before"


def test_no_consumer_is_shown_a_short_list(site, connect):
    old, new = Rollcall(site), Rollcall(site, "--grace-period=5m")
    cut_over(site, connect, old, new, old.process.kill)
