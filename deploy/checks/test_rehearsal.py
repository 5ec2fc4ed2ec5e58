"""Runs the binary with the command, variables, user and probes that each definition gives."""

import json
import secrets
import time

import pytest

import definitions
from hosts import Network


@pytest.fixture
def network(tmp_path):
    network = Network(tmp_path)
    yield network
    network.close()


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.25)


def put(host, name, *options):
    return host.execute("rollcall", "config", "put", name, *options, given=name).returncode == 0


def has(host, name, *options):
    return host.execute("rollcall", "config", "get", name, *options).stdout == name


def sees_three(host):
    status = host.execute("rollcall", "cluster", "status", "--json")
    return status.returncode == 0 and len(json.loads(status.stdout)["members"]) == 3


def settle(nodes):
    """Waits until the cluster is whole, and returns the name of a config that every node has."""
    until(lambda: all(node.is_well() and sees_three(node) for node in nodes))
    name = secrets.token_hex(4)
    until(lambda: put(nodes[0], name))
    assert all(has(node, name) for node in nodes)
    return name


def found(network, containers):
    nodes = [network.host(container) for container in containers]
    for node in nodes:
        node.start(network.new_address())
    # No name resolves yet. A node that failed its probes now would be restarted for ever.
    until(lambda: all(node.is_well() for node in nodes))
    network.publish(nodes)
    return nodes, settle(nodes)


def restart_at_each_others_addresses(nodes):
    addresses = [node.address for node in nodes]
    for node in nodes:
        node.stop()
    for node, address in zip(nodes, addresses[1:] + addresses[:1], strict=True):
        node.start(address)


def test_the_image_asks_for_its_own_password_and_keeps_its_data(network):
    host = network.host(definitions.image())
    host.start(network.new_address())
    until(host.is_well)
    assert host.execute("touch", "/file").returncode != 0
    assert not put(host, "kept")
    password = host.execute("cat", "/var/lib/rollcall/admin-password").stdout.strip()
    assert put(host, "kept", "--password", password)
    host.stop()
    assert not host.is_well()
    host.start(network.new_address())
    until(host.is_well)
    assert has(host, "kept", "--password", password)


def test_the_unit_keeps_its_data(network):
    host = network.host(definitions.unit())
    host.start(network.new_address())
    until(host.is_well)
    assert put(host, "kept")
    host.stop()
    host.start(host.address)
    until(host.is_well)
    assert has(host, "kept")


def test_compose_comes_up_again_at_other_addresses(network):
    nodes, kept = found(network, definitions.compose())
    network.publish([])
    restart_at_each_others_addresses(nodes)
    network.publish(nodes)
    settle(nodes)
    assert all(has(node, kept) for node in nodes)


def test_pods_are_replaced_one_by_one_and_the_last_loses_its_volume(network):
    nodes, kept = found(network, definitions.kubernetes())
    for node in reversed(nodes):
        node.stop()
        if node is nodes[0]:
            node.wipe()
        node.start(network.new_address())
        until(lambda node=node: put(next(other for other in nodes if other is not node), "between"))
        network.publish(nodes)
        settle(nodes)
        assert has(node, kept)


def test_pods_find_each_other_after_their_names_led_to_the_wrong_ones(network):
    nodes, kept = found(network, definitions.kubernetes())
    restart_at_each_others_addresses(nodes)
    until(lambda: all(node.is_well() for node in nodes))
    network.publish(nodes)
    settle(nodes)
    assert all(has(node, kept) for node in nodes)
