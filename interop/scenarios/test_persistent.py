"""Persistent instances, whose health comes from the server's probes."""

import json
import socket
from dataclasses import replace

import pytest

from harness import sdks
from harness.client import Client, Instance
from harness.mariadb import MariaDb

READ_ONLY_QUERY = "show global variables where variable_name='read_only'"


def listening(site):
    """A socket that passes the default TCP probe, and the instance at its address."""
    port = site.port()
    listener = site.enter_context(socket.create_server((site.ip, port), backlog=1024))
    return listener, Instance(port, site.ip, metadata={"kind": "database"})


@pytest.mark.parametrize("sdk", sdks.NACOS)
def test_persistent_instance_outlives_its_client_and_the_server(site, server, connect, sdk):
    (_, stayer), (listener, leaver) = listening(site), listening(site)
    provider = connect(sdk, server.nacos)
    provider.register("ledger", stayer, ephemeral=False)
    provider.register("ledger", leaver, ephemeral=False)
    provider.agent.process.kill()
    server.process.kill()
    server.start()

    consumer = connect(sdk, server.nacos)
    ledger = consumer.subscribe("ledger")
    ledger.expect([stayer, leaver])

    listener.close()
    ledger.expect([stayer, replace(leaver, healthy=False)])
    Client(consumer.agent, server.nacos).deregister("ledger", leaver, ephemeral=False)
    ledger.expect([stayer])


def set_checker(server, cluster, **checker):
    server.call_nacos(
        "PUT",
        "/v1/ns/cluster",
        serviceName="ledger",
        clusterName=cluster,
        checkPort=80,
        useInstancePort4Check=True,
        healthChecker=json.dumps(checker),
    )


def test_mysql_probe_follows_a_real_mariadb(site, server, connect):
    database = MariaDb(site)
    healthy = Instance(database.port, site.ip)
    unhealthy = replace(healthy, healthy=False)

    def probe_with(password):
        account = {"user": database.USER, "pwd": password}
        set_checker(server, "DEFAULT", type="MYSQL", cmd=READ_ONLY_QUERY, **account)

    server.call_nacos("POST", "/v1/ns/service", serviceName="ledger")
    # A list with nobody healthy is reported as all healthy, so one instance goes unprobed.
    spare = Instance(site.port(), site.ip)
    set_checker(server, "spare", type="NONE")
    key = {"serviceName": "ledger", "clusterName": "spare", "ip": spare.ip, "port": spare.port}
    server.call_nacos("POST", "/v1/ns/instance", ephemeral=False, **key)

    probe_with(database.PASSWORD)
    client = connect(sdks.GO_2_3, server.nacos)
    client.register("ledger", unhealthy, ephemeral=False)
    ledger = client.subscribe("ledger")
    ledger.expect([healthy, spare])

    probe_with("wrong password")
    ledger.expect([unhealthy, spare])
    probe_with(database.PASSWORD)
    ledger.expect([healthy, spare])

    database.execute("set global read_only = on")
    ledger.expect([unhealthy, spare])
    database.execute("set global read_only = off")
    ledger.expect([healthy, spare])

    database.process.stop()
    ledger.expect([unhealthy, spare])
