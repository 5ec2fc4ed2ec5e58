import itertools
import os
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import sdks
from harness.agent import python
from harness.client import Instance
from harness.waiting import DEADLINE, eventually

PROVIDER = python("provider", "provider.py")
# With their default settings. The agents change those of Go and Python, where they can be changed.
IGNORE_AN_EMPTY_LIST = [sdks.GO_1, sdks.GO_2_1, sdks.GO_2_3, sdks.PYTHON_3, sdks.NODE]


def drain(server, address, timeout="50s"):
    command = [os.environ["ROLLCALL_BIN"], "drain", "orders", address, f"--timeout={timeout}"]
    return subprocess.run([*command, f"--server={server.admin}"], capture_output=True, text=True)


class Traffic:
    """Calls the providers in turn, as the consumer's SDK has them in its cache."""

    def __init__(self, consumer):
        self._consumer = consumer
        self._turn = itertools.count()
        # Held from choosing a provider until connected to it. Only a busy machine makes that long.
        self.choosing = threading.Lock()
        self.outcomes = []
        self.flowing = True

    def ports(self):
        with self.choosing:
            return [instance.port for instance in self._consumer.query("orders")]

    def flow(self):
        while self.flowing:
            self.outcomes.append(self._call())
            time.sleep(0.01)

    def _call(self):
        try:
            with self.choosing:
                listed = self._consumer.query("orders")
                chosen = listed[next(self._turn) % len(listed)]
                connection = socket.create_connection((chosen.ip, chosen.port), DEADLINE)
            with connection:
                return connection.recv(4) == b"done"
        except OSError:
            return False


@pytest.mark.parametrize("drained", [True, False], ids=["drained", "killed"])
def test_a_rolling_deploy_fails_calls_unless_each_provider_is_drained(
    site, server, connect, drained
):
    def start(port):
        command = [*PROVIDER.command, server.nacos, site.ip, port]
        return site.start(command, site.directory("provider"))

    ports = [site.port() for _ in range(3)]
    providers = [start(port) for port in ports]
    traffic = Traffic(connect(sdks.GO_2_3, server.nacos))
    eventually(traffic.ports, ports)

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(traffic.flow) for _ in range(6)]
        try:
            for port, provider in zip(ports, providers, strict=True):
                if drained:
                    outcome = drain(server, f"{site.ip}:{port}")
                    assert outcome.returncode == 0, outcome
                    # A call that chose this provider before the drain has to reach it.
                    with traffic.choosing:
                        time.sleep(0.05)
                provider.stop()
                eventually(lambda port=port: port in traffic.ports(), False)
                start(port)
                eventually(traffic.ports, ports)
        finally:
            traffic.flowing = False
    for caller in callers:
        caller.result()

    failed = traffic.outcomes.count(False)
    print(f"{failed} of {len(traffic.outcomes)} calls failed")
    assert len(traffic.outcomes) - failed > 30
    assert (failed == 0) == drained


@pytest.mark.parametrize("sdk", sdks.NACOS)
def test_a_drain_waits_for_each_sdk_and_names_those_that_keep_their_last_instance(
    server, connect, sdk
):
    provider = connect(sdks.GO_2_3, server.nacos)
    provider.register_batch("orders", [Instance(8001)])
    feed = connect(sdk, server.nacos).subscribe("orders")
    if sdk is sdks.PYTHON_1:
        # It says nothing of its first poll, which may not have been made yet.
        time.sleep(2)
    provider.register_batch("orders", [Instance(8001), Instance(8002)])
    eventually(lambda: bool(feed.history), True)

    outcome = drain(server, "127.0.0.1:8001")
    assert outcome.returncode == 0, outcome
    # Only the way from the SDK's cache to its listener is left, and no poll interval fits in this.
    eventually(lambda: 8001 in [instance.port for instance in feed.history[-1]], False, 5)

    outcome = drain(server, "127.0.0.1:8002", "0s")
    assert ("keeps the old list" in outcome.stdout) == (sdk in IGNORE_AN_EMPTY_LIST), outcome
