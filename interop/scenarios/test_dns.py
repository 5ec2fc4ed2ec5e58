"""The real `dig`, and instances that real clients registered."""

import subprocess

from harness import sdks
from harness.client import Instance
from harness.nsqd import Nsqd
from harness.waiting import eventually


def dig(server, *words):
    host, port = server.dns.split(":")
    command = ["dig", "-r", f"@{host}", "-p", port, "+timeout=20", *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def answers(server, *words):
    return set(dig(server, "+short", *words).splitlines())


def test_dig_resolves_a_service_while_its_provider_lives(server, connect):
    provider = connect(sdks.GO_2_3, server.nacos)
    instances = [Instance(80, "127.0.0.2"), Instance(81, "::1"), Instance(82, healthy=False)]
    provider.register_batch("Orders", instances)

    assert answers(server, "orders.rollcall") == {"127.0.0.2"}
    assert answers(server, "+tcp", "orders.rollcall", "AAAA") == {"::1"}
    targets = [record.split()[3] for record in answers(server, "orders.rollcall", "SRV")]
    resolved = [answers(server, target, "A", target, "AAAA") for target in sorted(targets)]
    assert resolved == [{"::1"}, {"127.0.0.2"}]
    assert "status: NXDOMAIN" in dig(server, "billing.rollcall")

    provider.agent.process.kill()
    eventually(lambda: "ANSWER: 0, AUTHORITY: 1" in dig(server, "orders.rollcall"), True)
    assert "status: NOERROR" in dig(server, "orders.rollcall")


def test_dig_turns_to_tcp_for_a_large_service(server, connect):
    addresses = {f"127.0.1.{n}" for n in range(1, 201)}
    connect(sdks.GO_2_3, server.nacos).register_batch("big", [Instance(80, a) for a in addresses])

    said = dig(server, "big.rollcall")
    assert "Truncated, retrying in TCP mode" in said
    assert "malformed" not in said
    assert answers(server, "big.rollcall") == addresses


def test_dig_finds_both_ports_of_a_topics_nsqd(site, server):
    broker = Nsqd(site, server)
    broker.create_channel("clicks", "count")
    eventually(lambda: answers(server, "clicks.topic.rollcall"), {site.ip})

    names = ["clicks.topic.rollcall", "_http._tcp.clicks.topic.rollcall"]
    ports = [f"{site.ip}:{answers(server, name, 'SRV').pop().split()[2]}" for name in names]
    assert ports == [broker.tcp, broker.http]
