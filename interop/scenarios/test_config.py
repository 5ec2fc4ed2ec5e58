"""The config centre, through every Nacos SDK."""

import time

import pytest

from harness import sdks
from harness.client import Client
from harness.relay import Relay

DATA_ID = "orders.properties"
CONTENT = "greeting=你好, world\r\nrule=a+b=50%2B&c\n\n  indented = yes"

QUIET_SECONDS = 8
# With the quiet time this stays under a long poll's 30 s, whose renewal would hide a lost notice.
NOTICE_SECONDS = 15


@pytest.mark.parametrize("sdk", sdks.NACOS)
def test_reads_what_was_published_and_not_what_was_removed(server, connect, sdk):
    writer = connect(sdk, server.nacos)
    reader = Client(writer.agent, server.nacos)
    assert reader.get_config(DATA_ID) == ""

    writer.publish_config(DATA_ID, CONTENT)
    assert reader.get_config(DATA_ID) == CONTENT
    assert (
        server.call_nacos("GET", "/v1/cs/configs", dataId=DATA_ID, group="DEFAULT_GROUP") == CONTENT
    )

    writer.remove_config(DATA_ID)
    assert reader.get_config(DATA_ID) == ""


@pytest.mark.parametrize("sdk", sdks.NACOS)
def test_listener_is_quiet_until_it_is_told_of_a_change(site, server, connect, sdk):
    writer = connect(sdks.GO_2_3, server.nacos)
    writer.publish_config(DATA_ID, "version=1")
    relay = Relay(site, server)
    listener = connect(sdk, relay.nacos)
    assert listener.get_config(DATA_ID) == "version=1"
    versions = listener.listen_config(DATA_ID)
    writer.publish_config(DATA_ID, CONTENT)
    versions.expect(CONTENT)

    # A listener that loops sees changes too, with no notice from the server.
    requests = relay.to_server.count(DATA_ID.encode())
    assert requests >= 3, "the relay should have seen two reads and a listen"
    time.sleep(QUIET_SECONDS)
    # After a change an SDK listens once more, with the new MD5.
    assert relay.to_server.count(DATA_ID.encode()) - requests <= 1

    writer.publish_config(DATA_ID, "version=3")
    versions.expect("version=3", NOTICE_SECONDS)
    writer.remove_config(DATA_ID)
    versions.expect("", NOTICE_SECONDS)


# Go 2.1 does not listen again when it reconnects, only every five minutes.
@pytest.mark.parametrize("sdk", [sdk for sdk in sdks.NACOS if sdk is not sdks.GO_2_1])
def test_listener_is_told_of_a_change_after_a_crash(server, connect, sdk):
    listener = connect(sdk, server.nacos)
    versions = listener.listen_config(DATA_ID)
    connect(sdks.GO_1, server.nacos).publish_config(DATA_ID, "version=1")
    versions.expect("version=1")

    server.process.kill()
    server.start()
    writer = connect(sdks.GO_2_3, server.nacos)
    assert writer.get_config(DATA_ID) == "version=1"
    writer.publish_config(DATA_ID, "version=2")
    versions.expect("version=2", seconds=2 * sdks.recovery_seconds(sdk))


def test_fuzzy_watch_follows_the_configs_that_match(server, connect):
    writer = connect(sdks.GO_2_3, server.nacos)
    # More than fit in one batch of the first listing.
    existing = {f"orders-{n}.yaml" for n in range(45)}
    for data_id in [*existing, "payments.yaml"]:
        writer.publish_config(data_id, "a: 1")

    matches = connect(sdks.JAVA_3_2, server.nacos).watch_configs("orders-*")
    matches.expect(existing)

    writer.publish_config("shipping.yaml", "a: 1")
    writer.publish_config("orders-new.yaml", "a: 1")
    matches.expect(existing | {"orders-new.yaml"})
    writer.remove_config("orders-new.yaml")
    matches.expect(existing)
