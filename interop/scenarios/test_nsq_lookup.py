"""Real nsqd and the official consumers, with Rollcall as their only lookup server."""

import pytest

from harness import sdks, web
from harness.nsqd import Nsqd, producers
from harness.waiting import eventually

TOPIC = "orders"


@pytest.mark.parametrize("sdk", sdks.NSQ)
def test_consumer_gets_every_message_while_producers_join_and_the_server_restarts(
    site, server, connect, sdk
):
    web.call("POST", f"http://{server.lookup_http}/channel/create", topic=TOPIC, channel="billing")
    brokers = [Nsqd(site, server) for _ in range(3)]
    received = connect(sdk, server.lookup_http).consume(TOPIC, "billing")
    sent = set()

    def publish_everywhere(stage):
        for broker in brokers:
            messages = [f"{stage} {broker.http} {n}" for n in range(50)]
            broker.publish(TOPIC, messages)
            sent.update(messages)

    def expect_all():
        eventually(lambda: len(sent ^ set(received.history)), 0)

    publish_everywhere("first")
    expect_all()

    brokers.append(Nsqd(site, server))
    publish_everywhere("joined")
    eventually(lambda: producers(server, TOPIC), {broker.http for broker in brokers})

    server.stop()
    publish_everywhere("down")
    server.start()
    brokers.append(Nsqd(site, server))
    publish_everywhere("restarted")
    expect_all()


def test_nsqd_that_joins_just_after_a_restart_learns_the_channels(site, server):
    veteran = Nsqd(site, server)
    for channel in "billing", "shipping":
        veteran.create_channel(TOPIC, channel)
    channels_url = f"http://{server.lookup_http}/channels"
    eventually(
        lambda: sorted(web.get_json(channels_url, topic=TOPIC)["channels"]), ["billing", "shipping"]
    )

    # Frozen, the veteran cannot be what tells the restarted server.
    veteran.process.freeze()
    server.restart()
    assert producers(server, TOPIC) == {veteran.http}

    newcomer = Nsqd(site, server)
    newcomer.publish(TOPIC, ["one", "two", "three"])
    eventually(lambda: newcomer.channels(TOPIC, "depth"), {"billing": 3, "shipping": 3})


def test_nsqd_registers_again_on_a_server_that_remembers_nothing_and_leaves_when_killed(
    site, server
):
    brokers = [Nsqd(site, server) for _ in range(3)]
    for broker in brokers:
        broker.create_channel(TOPIC, "billing")
    everyone = {broker.http for broker in brokers}
    eventually(lambda: producers(server, TOPIC), everyone)

    server.replace()
    eventually(lambda: producers(server, TOPIC), everyone)

    brokers[0].process.kill()
    eventually(lambda: producers(server, TOPIC), everyone - {brokers[0].http}, seconds=15)
