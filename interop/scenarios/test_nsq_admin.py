"""nsqadmin's API over real nsqd."""

import json

import pytest

from harness import sdks, web
from harness.nsqd import Nsqd, producers
from harness.waiting import eventually

TOPIC = "orders"


@pytest.fixture
def brokers(site, server):
    """Three nsqd, whose two channels hold 10, 20 and 30 messages."""
    brokers = [Nsqd(site, server) for _ in range(3)]
    for place, broker in enumerate(brokers, start=1):
        broker.create_channel(TOPIC, "billing")
        broker.create_channel(TOPIC, "shipping")
        broker.publish(TOPIC, [f"message {n}" for n in range(10 * place)])
    eventually(lambda: producers(server, TOPIC), {broker.http for broker in brokers})
    eventually(lambda: depths(server), {"billing": 60, "shipping": 60})
    return brokers


def read(server, path):
    return web.get_json(f"http://{server.admin}/api{path}")


def act(server, method, path, **body):
    reply = web.call(method, f"http://{server.admin}/api{path}", json.dumps(body) if body else None)
    assert json.loads(reply)["message"] == ""


def depths(server):
    channels = read(server, f"/topics/{TOPIC}")["channels"] or []
    return {channel["channel_name"]: channel["depth"] for channel in channels}


def test_statistics_are_the_sums_over_the_nodes(server, brokers, connect):
    assert read(server, "/topics")["topics"] == [TOPIC]
    nodes = read(server, "/nodes")["nodes"]
    assert [node["version"] for node in nodes] == ["1.3.0"] * 3
    topic = read(server, f"/topics/{TOPIC}")
    assert topic["message_count"] == 60
    by_node = {node["node"]: node["message_count"] for node in topic["nodes"]}
    assert by_node == {brokers[0].http: 10, brokers[1].http: 20, brokers[2].http: 30}
    assert read(server, f"/nodes/{brokers[1].http}")["total_messages"] == 20
    counters = read(server, "/counter")["stats"].values()
    assert sum(counter["message_count"] for counter in counters) == 120

    def billing():
        return read(server, f"/topics/{TOPIC}/billing")

    def finished():
        return {client["node"]: client["finish_count"] for client in billing()["clients"] or []}

    connect(sdks.GO_NSQ, server.lookup_http).consume(TOPIC, "billing")
    eventually(finished, by_node)
    eventually(lambda: depths(server), {"billing": 0, "shipping": 60})
    assert {client["user_agent"] for client in billing()["clients"]} == {"go-nsq/1.1.0"}
    [latency] = billing()["e2e_processing_latency"]["percentiles"]
    assert (latency["quantile"], latency["count"]) == (0.99, 60)
    assert 0 < latency["min"] <= latency["average"] <= latency["max"]


def test_channel_actions_reach_every_node(server, brokers):
    def on_each_node(figure):
        return [broker.channels(TOPIC, figure) for broker in brokers]

    billing = f"/topics/{TOPIC}/billing"
    act(server, "POST", billing, action="pause")
    assert on_each_node("paused") == [{"billing": True, "shipping": False}] * 3
    eventually(lambda: read(server, billing)["paused"], True)
    act(server, "POST", billing, action="unpause")
    assert on_each_node("paused") == [{"billing": False, "shipping": False}] * 3

    act(server, "POST", billing, action="empty")
    assert on_each_node("depth") == [{"billing": 0, "shipping": n} for n in (10, 20, 30)]

    act(server, "POST", "/topics", topic=TOPIC, channel="audit")
    act(server, "DELETE", billing)
    assert on_each_node("depth") == [{"audit": 0, "shipping": n} for n in (10, 20, 30)]
    eventually(lambda: depths(server), {"audit": 0, "shipping": 60})


def test_topic_actions_reach_every_node(server, brokers):
    def on_each_node(figure):
        return [broker.topics()[TOPIC][figure] for broker in brokers]

    topic = f"/topics/{TOPIC}"
    act(server, "POST", topic, action="pause")
    brokers[0].publish(TOPIC, ["held back"])
    assert (on_each_node("paused"), on_each_node("depth")) == ([True] * 3, [1, 0, 0])
    act(server, "POST", topic, action="empty")
    act(server, "POST", topic, action="unpause")
    assert (on_each_node("paused"), on_each_node("depth")) == ([False] * 3, [0, 0, 0])

    act(server, "DELETE", f"/nodes/{brokers[0].http}", topic=TOPIC)
    assert brokers[0].topics() == {}
    assert producers(server, TOPIC) == {brokers[1].http, brokers[2].http}

    act(server, "DELETE", topic)
    assert [broker.topics() for broker in brokers] == [{}] * 3
    eventually(lambda: read(server, "/topics")["topics"] or [], [])

    # S33: unlike a delete on the lookup port alone, this one lets the topic come back.
    brokers[2].publish(TOPIC, ["again"])
    eventually(lambda: producers(server, TOPIC), {brokers[2].http})


def test_view_names_a_node_that_does_not_answer(server, brokers):
    brokers[2].process.freeze()
    eventually(lambda: brokers[2].http in read(server, f"/topics/{TOPIC}")["message"], True)
    assert read(server, f"/topics/{TOPIC}")["message_count"] == 30
