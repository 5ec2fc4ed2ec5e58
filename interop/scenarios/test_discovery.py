"""What every Nacos SDK does with ephemeral instances."""

import pytest

from harness import sdks
from harness.client import Client, Instance
from harness.relay import Relay
from harness.waiting import eventually

# Some SDKs ignore an empty list, so every scenario keeps one provider registered.
STAYER = Instance(8001)
VISITOR = Instance(8002, metadata={"zone": "华东 1", "rule": 'a+b=50%2B&c,"d"'})


@pytest.mark.parametrize("sdk", sdks.NACOS)
def test_subscriber_is_told_of_arrival_and_departure(server, connect, sdk):
    consumer = connect(sdk, server.nacos)
    consumer.register("orders", STAYER)
    orders = consumer.subscribe("orders")
    orders.expect([STAYER])

    provider = connect(sdk, server.nacos)
    provider.register("orders", VISITOR)
    orders.expect([STAYER, VISITOR])
    assert Client(provider.agent, server.nacos).query("orders") == [STAYER, VISITOR]

    provider.deregister("orders", VISITOR)
    # Sooner than a heartbeat's lease would run out.
    orders.expect([STAYER], seconds=25)


@pytest.mark.parametrize("sdk", sdks.GRPC)
def test_killed_provider_leaves_with_its_connection(server, connect, sdk):
    consumer = connect(sdks.GO_2_3, server.nacos)
    consumer.register("orders", STAYER)
    orders = consumer.subscribe("orders")
    provider = connect(sdk, server.nacos)
    provider.register("orders", VISITOR)
    orders.expect([STAYER, VISITOR])

    provider.agent.process.kill()
    # Sooner than silence would be noticed.
    orders.expect([STAYER], seconds=15)


@pytest.mark.parametrize("sdk", sdks.NACOS)
def test_registers_and_subscribes_again_on_a_server_that_remembers_nothing(server, connect, sdk):
    consumer = connect(sdk, server.nacos)
    provider = Client(consumer.agent, server.nacos)
    provider.register("orders", STAYER)
    orders = consumer.subscribe("orders")
    orders.expect([STAYER])

    server.replace()
    if sdk is sdks.PYTHON_1:
        # Its subscription ends for good at one failed poll.
        orders = Client(consumer.agent, server.nacos).subscribe("orders")

    # Only the new server knows the visitor, so this list cannot come from the SDK's cache.
    visitor = connect(sdks.GO_2_3, server.nacos)
    visitor.register("orders", VISITOR)
    orders.expect([STAYER, VISITOR], seconds=2 * sdks.recovery_seconds(sdk))
    visitor.deregister("orders", VISITOR)
    orders.expect([STAYER], seconds=2 * sdks.recovery_seconds(sdk))


@pytest.mark.parametrize("sdk", sdks.GRPC)
def test_large_list_reaches_one_of_a_crowd_gzipped_if_it_accepts_that(site, server, connect, sdk):
    provider, batch = connect(sdks.GO_2_3, server.nacos), [Instance(9000 + n) for n in range(101)]
    provider.register_batch("orders", batch[:-1])
    crowd = [Client(provider.agent, server.nacos).subscribe("orders") for _ in range(31)]
    relay = Relay(site, server)
    crowd.append(connect(sdk, relay.nacos).subscribe("orders"))
    for orders in crowd:
        orders.expect(batch[:-1])

    provider.register_batch("orders", batch)
    crowd[-1].expect(batch)
    # An SDK that could not read the push might still have found the list by polling.
    eventually(lambda: server.metric("rollcall_push_latency_seconds_count"), len(crowd))
    assert (b"\x1f\x8b\x08\0\0\0\0\0\0\xff" in relay.to_client) == (sdk in sdks.GZIP_PUSH)


@pytest.mark.parametrize("sdk", sdks.BATCH)
def test_batch_replaces_what_the_connection_had_registered(server, connect, sdk):
    provider = connect(sdk, server.nacos)
    orders = Client(provider.agent, server.nacos).subscribe("orders")
    provider.register("orders", STAYER)
    orders.expect([STAYER])

    for size in 3, 5, 2:
        batch = [Instance(9000 + n, metadata={"batch": str(size)}) for n in range(size)]
        provider.register_batch("orders", batch)
        orders.expect(batch)


def test_all_sdks_see_each_other(server, connect):
    clients = {sdk: connect(sdk, server.nacos) for sdk in sdks.NACOS}
    feeds = {sdk: client.subscribe("orders") for sdk, client in clients.items()}
    everyone = {
        sdk: Instance(8001 + n, metadata={"sdk": sdk.name}) for n, sdk in enumerate(clients)
    }
    for sdk, client in clients.items():
        client.register("orders", everyone[sdk])

    # Node subscribes to the cluster DEFAULT, and Python 1 registers in one that it calls None.
    feeds.pop(sdks.NODE).expect([everyone[sdk] for sdk in everyone if sdk is not sdks.PYTHON_1])
    for orders in feeds.values():
        orders.expect(list(everyone.values()))


def test_fuzzy_watch_follows_the_services_that_match(server, connect):
    provider = connect(sdks.GO_2_3, server.nacos)
    # More than fit in one batch of the first listing.
    existing = {f"orders-{n}" for n in range(25)}
    for service in [*existing, "payments"]:
        provider.register(service, STAYER)

    matches = connect(sdks.JAVA_3_2, server.nacos).watch_services("orders-*")
    matches.expect(existing)

    provider.register("shipping", STAYER)
    provider.register("orders-new", STAYER)
    matches.expect(existing | {"orders-new"})
    provider.deregister("orders-new", STAYER)
    matches.expect(existing)
