"""Three nodes under real SDKs, through one fault after another."""

import hashlib
import itertools
import json
import random
import subprocess
import threading
import time
from pathlib import Path

from harness import sdks, web
from harness.agent import Agent
from harness.client import Client, Instance
from harness.cluster import Cluster
from harness.nsqd import Nsqd, producers
from harness.site import BUILT
from harness.waiting import eventually

FLEET = {sdks.GO_2_3: 30, sdks.JAVA_2_5: 12, sdks.GO_1: 10, sdks.JAVA_1_4: 6}
GRACE_SECONDS = 40
# Long enough for the other nodes to give up on one, and for them to elect a leader.
OUTAGE_SECONDS = 8
# A node that has heard nothing for 4 s answers reads from its own copy.
SURELY_IN_CONTACT_SECONDS = 3


def kill_the_leader(cluster, behind):
    leader = cluster.leader()
    leader.process.kill()
    time.sleep(OUTAGE_SECONDS / 2)
    leader.start()


def freeze_the_leader(cluster, behind):
    leader = cluster.leader()
    leader.process.freeze()
    time.sleep(OUTAGE_SECONDS)
    leader.process.thaw()


def cut_off_the_leader(cluster, behind):
    leader = cluster.leader()
    cluster.cut_off(leader)
    time.sleep(SURELY_IN_CONTACT_SECONDS)
    behind.add(leader)
    time.sleep(OUTAGE_SECONDS - SURELY_IN_CONTACT_SECONDS)
    cluster.cut_off(None)


def restart_in_turn(cluster, behind):
    for node in cluster.nodes:
        node.stop()
        node.start()
        cluster.await_whole()


def rebalance(cluster, behind):
    web.call("POST", f"http://{cluster.nodes[0].admin}/api/v1/cluster/rebalance")


def kill_all(cluster, behind):
    behind.update(cluster.nodes)
    for node in cluster.nodes:
        node.process.kill()
    for node in cluster.nodes:
        node.start()


# Each adds to `behind` the nodes that it leaves without a majority.
FAULTS = [
    kill_the_leader,
    freeze_the_leader,
    cut_off_the_leader,
    restart_in_turn,
    rebalance,
    kill_all,
]


def test_no_subscriber_sees_a_short_list_and_no_ghost_stays(site, connect):
    cluster = Cluster(site, f"--grace-period={GRACE_SECONDS}s")
    providers = []
    agents = {sdk: Agent(site, sdk) for sdk in FLEET}
    for sdk, count in FLEET.items():
        for _ in range(count):
            providers.append(Instance(8001 + len(providers)))
            Client(agents[sdk], cluster.nacos).register("orders", providers[-1])
    doomed = connect(sdks.GO_2_3, cluster.nacos)
    doomed.register("orders", Instance(20001))
    subscribers = [agents[sdk] for sdk in (sdks.JAVA_2_5, sdks.GO_2_3, sdks.JAVA_1_4) * 2]
    feeds = [Client(agent, cluster.nacos).subscribe("orders") for agent in subscribers]
    for feed in feeds:
        feed.expect([*providers, Instance(20001)])
    settled = [len(feed.history) for feed in feeds]
    connections = cluster.connections()

    for fault in FAULTS[:-1]:
        fault(cluster, set())
        cluster.await_whole()
        eventually(lambda: cluster.connections() >= connections, True)
    doomed.agent.process.freeze()
    kill_all(cluster, set())
    doomed.agent.process.kill()

    # Once the provisional record of the dead provider has gone, all that are listed have come back.
    for feed, start in zip(feeds, settled, strict=True):
        feed.expect(providers, seconds=GRACE_SECONDS + 30)
        for listed in feed.history[start:]:
            assert listed[: len(providers)] == providers


def test_config_reads_and_writes_are_linearizable(site):
    cluster = Cluster(site)
    history, behind, done = [], set(), threading.Event()
    contents = itertools.count()

    def operate(client, key, last_read):
        node = random.choice(cluster.nodes)
        url = f"http://{node.nacos}/nacos/v1/cs/configs?dataId={key}&group=g"
        kind = random.choice(["read", "read", "write", "swap"])
        entry = {"client": client, "key": key, "kind": kind, "call": time.monotonic_ns()}
        try:
            if kind == "read":
                entry["value"] = web.call("GET", url)
                if node in behind:
                    return last_read
            else:
                entry |= {"value": str(next(contents)), "expected": last_read}
                md5 = hashlib.md5(last_read.encode()).hexdigest() if kind == "swap" else ""
                web.call("POST", f"{url}&content={entry['value']}&casMd5={md5}")
            entry["outcome"] = "ok"
        except OSError as error:
            if kind == "read" or "refused" in str(error) or "try again" in str(error):
                return last_read
            entry["outcome"] = "conflict" if "MD5" in str(error) else "unknown"
        history.append(entry | {"return": time.monotonic_ns()})
        return entry["value"] if kind == "read" else last_read

    def keep_operating(client):
        last_read = "first"
        while not done.wait(0.02):
            last_read = operate(client, f"key-{client % 2}", last_read)

    for key in "key-0", "key-1":
        url = f"http://{cluster.nodes[0].nacos}/nacos/v1/cs/configs"
        web.call("POST", url, dataId=key, group="g", content="first")
    clients = [threading.Thread(target=keep_operating, args=(client,)) for client in range(8)]
    for client in clients:
        client.start()
    try:
        for fault in FAULTS:
            fault(cluster, behind)
            cluster.await_whole()
            time.sleep(1)
            behind.clear()
            enough = len(history) + 100
            eventually(lambda enough=enough: len(history) > enough, True)
    finally:
        done.set()
        for client in clients:
            client.join()

    def check(entries):
        command = [BUILT / "bin/linearizable"]
        return subprocess.run(command, input=json.dumps(entries), text=True, check=False).returncode

    assert {"ok", "conflict"} <= {entry["outcome"] for entry in history}
    assert check(history) == 0
    stale = next(entry for entry in history[50:] if entry["kind"] == "read") | {"value": "first"}
    assert check([*history, stale]) == 1, "the checker should notice one stale read"


def test_s12_a_listener_fires_after_moving_to_a_node_whose_clock_is_behind(site, connect):
    faketime = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    ahead = {"LD_PRELOAD": str(faketime), "FAKETIME": "+1h", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    cluster = Cluster(site, first_env=ahead)
    fast, slow, other = cluster.nodes

    def register(port):
        url = f"http://{slow.nacos}/nacos/v1/ns/instance"
        lasting = json.dumps(
            {f"preserved.{key}.timeout": "600000" for key in ("heart.beat", "ip.delete")}
        )
        web.call("POST", url, serviceName="orders", ip="127.0.0.1", port=port, metadata=lasting)

    def move_to(node):
        for source in {fast, slow} - {node}:
            url = f"http://{source.nacos}/nacos/v2/core/loader/reloadCurrent"
            web.call("GET", url, count=0, redirectAddress=node.nacos)
        address = f"{node.ip}:7848"
        url = f"http://{other.admin}/api/v1/subscribers"
        eventually(
            lambda: [held["node"] for held in web.get_json(url, service="orders")["items"]],
            [address, address],
        )

    register(8001)
    servers = f"{fast.nacos},{slow.nacos}"
    feeds = [connect(sdk, servers).subscribe("orders") for sdk in (sdks.JAVA_2_5, sdks.GO_2_3)]
    for node, port in (fast, 8002), (slow, 8003):
        move_to(node)
        register(port)
        for feed in feeds:
            eventually(lambda feed=feed: feed.history and feed.history[-1][-1].port, port)
    stamp = web.get_json(f"http://{slow.nacos}/nacos/v1/ns/instance/list", serviceName="orders")
    assert stamp["lastRefTime"] > (time.time() + 3500) * 1000


def test_an_nsqd_on_one_node_stays_listed_on_the_others_when_that_node_dies(site):
    cluster = Cluster(site)
    first, *others = cluster.nodes
    broker = Nsqd(site, first)
    broker.create_channel("orders", "billing")
    for node in others:
        eventually(lambda node=node: producers(node, "orders"), {broker.http})
    first.process.kill()
    eventually(others[0].roles, ["follower", "leader"])
    assert [producers(node, "orders") for node in others] == [{broker.http}] * 2
