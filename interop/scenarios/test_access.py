"""Every SDK with credentials, and Java over TLS."""

import contextlib
import socket
import subprocess
import time

import pytest

from harness import sdks, web
from harness.accounts import Accounts
from harness.agent import AgentError
from harness.client import Client, Instance
from harness.nsqd import Nsqd
from harness.rollcall import Rollcall

FIRST, SECOND = Instance(8001), Instance(8002)

# The Java SDKs look at their token's age every 5 s, and renew it in the last tenth of its life.
TOKEN_SECONDS = 60


def use_naming_and_config(client):
    client.register("orders", FIRST)
    orders = client.subscribe("orders")
    orders.expect([FIRST])
    client.publish_config("orders.yaml", "version: 1")
    assert client.get_config("orders.yaml") == "version: 1"
    config = client.listen_config("orders.yaml")
    client.publish_config("orders.yaml", "version: 2")
    config.expect("version: 2")
    return orders


@pytest.mark.parametrize("sdk", sdks.NACOS)
def test_sdk_works_with_credentials_past_its_first_token_and_not_without(site, connect, sdk):
    server = Rollcall(site, "--auth=always", f"--token-lifetime={TOKEN_SECONDS}s")
    credentials = Accounts(server).user("app", ":*:*", "rw")
    client = connect(sdk, server.nacos, **credentials)
    orders = use_naming_and_config(client)
    Client(client.agent, server.nacos, **credentials).register("orders", SECOND)
    orders.expect([FIRST, SECOND])

    time.sleep(TOKEN_SECONDS + 1)
    client.publish_config("orders.yaml", "version: 3")
    client.deregister("orders", FIRST)
    orders.expect([SECOND])

    # SDKs differ in whether they report a refusal, so the server is asked what came of it.
    with contextlib.suppress(AgentError):
        connect(sdk, server.nacos).register("intruder", FIRST)
    services = Accounts(server).call("GET", "/v1/ns/service/list", pageNo=1, pageSize=9)
    assert "intruder" not in services


@pytest.mark.parametrize("sdk", [sdks.JAVA_2_5, sdks.GO_2_3])
def test_sdk_registers_again_after_a_restart_with_the_token_it_has(site, connect, sdk):
    server = Rollcall(site, "--auth=always", "--grace-period=0s")
    client = connect(sdk, server.nacos, **Accounts(server).user("app", ":*:*", "rw"))
    client.register("orders", FIRST)
    orders = client.subscribe("orders")
    server.restart()
    Accounts(server).call(
        "POST", "/v1/ns/instance", serviceName="orders", ip=SECOND.ip, port=SECOND.port
    )
    orders.expect([FIRST, SECOND], sdks.recovery_seconds(sdk))


@pytest.mark.parametrize("sdk", sdks.NSQ)
def test_nsq_consumer_and_nsqd_in_a_trusted_network_need_no_change(site, connect, sdk):
    server = Rollcall(site, "--auth=always", "--trust=127.0.0.0/8")
    Nsqd(site, server).publish("orders", ["one"])
    # go-nsq alone passes its secret for nsqd on to the lookup server.
    secret = "the secret for nsqd" if sdk is sdks.GO_NSQ else ""
    client = connect(sdk, server.lookup_http, password=secret)
    client.consume("orders", "billing").expect("one")


def test_go_nsq_is_let_in_by_its_secret(site, connect):
    # Over IPv6 the broker has another address than the consumer, and can be trusted alone.
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as free:
        lookup_tcp = f"[::1]:{free.getsockname()[1]}"
    server = Rollcall(site, "--auth=always", "--trust=::1", f"--lookup-tcp-port={lookup_tcp}")
    server.lookup_tcp = lookup_tcp
    Nsqd(site, server).publish("orders", ["one"])
    with pytest.raises(OSError, match="403"):
        web.call("GET", f"http://{server.lookup_http}/lookup", topic="orders")
    secret = Accounts(server).api_token("billing", "nsq:*:topic/orders", "r")
    client = connect(sdks.GO_NSQ, server.lookup_http, password=secret)
    client.consume("orders", "billing").expect("one")


class TlsRollcall(Rollcall):
    def _readiness(self):
        self.process.require_running()
        return web.call("GET", f"http://{self.lookup_http}/ping")


def self_signed(site):
    """The paths of a certificate for the site's address, and of its key."""
    directory = site.directory("certificate")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -out cert.pem -keyout key.pem"
    names = ["-subj", "/CN=rollcall", "-addext", f"subjectAltName=IP:{site.ip}"]
    subprocess.run([*command.split(), *names], cwd=directory, check=True, capture_output=True)
    return directory / "cert.pem", directory / "key.pem"


@pytest.mark.parametrize("sdk", [sdks.JAVA_1_4, sdks.JAVA_2_5, sdks.JAVA_3_2])
def test_java_works_over_tls_with_trust_all_off(site, connect, sdk):
    cert, key = self_signed(site)
    server = TlsRollcall(site, "--auth=always", f"--tls-cert={cert}", f"--tls-key={key}")
    credentials = server.admin_credentials()
    use_naming_and_config(connect(sdk, server.nacos, trusted_ca=str(cert), **credentials))


def test_java_with_trust_all_off_refuses_an_unknown_certificate(site, connect):
    (cert, key), (unrelated, _) = self_signed(site), self_signed(site)
    server = TlsRollcall(site, f"--tls-cert={cert}", f"--tls-key={key}")
    client = connect(sdks.JAVA_2_5, server.nacos, trusted_ca=str(unrelated))
    with pytest.raises(AgentError, match="does not report the server as up"):
        client.register("orders", FIRST)
