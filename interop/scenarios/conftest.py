import pytest

from harness.agent import Agent, Program, hosts_file
from harness.client import Client
from harness.rollcall import Rollcall
from harness.site import Site

LOG_TAIL_LINES = 30


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        (tmp_path / "hosts").write_text(hosts_file(site))
        yield site


@pytest.fixture
def server(site):
    return Rollcall(site)


@pytest.fixture
def connect(site):
    """Starts an agent, and returns its first client."""
    return lambda sdk, address, **settings: Client(Agent(site, sdk), address, **settings)


def pytest_make_parametrize_id(val):
    return val.name if isinstance(val, Program) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Adds the end of each program's output to a failure."""
    report = yield
    if report.failed and "tmp_path" in item.funcargs:
        for log in sorted(item.funcargs["tmp_path"].glob("*/output.log")):
            tail = log.read_text(errors="replace").splitlines()[-LOG_TAIL_LINES:]
            report.sections.append((str(log), "\n".join(line[:300] for line in tail)))
    return report
