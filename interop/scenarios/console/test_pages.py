"""Every page, with something on it, in both languages, both themes and a narrow window."""

import pytest
from playwright.sync_api import expect

from harness import sdks
from harness.agent import Agent
from harness.client import Client, Instance
from harness.nsqd import Nsqd

SERVICE = "namespace=public&group=DEFAULT_GROUP&name=orders"
CONFIG = "namespace=public&group=DEFAULT_GROUP&id=orders.yaml"
YAML = (
    '# Read by every orders instance.\nserver:\n  port: 8080\ndb:\n  pool: {}\n  url: "db/orders"\n'
)
USES = {"checkout": ["orders", "payments"], "gateway": ["orders"], "orders": ["inventory"]}
PAGES = [
    *(f"services/{view}?{SERVICE}" for view in ("instances", "subscribers", "timeline", "graph")),
    "services/settings?name=billing-db",
    *(f"configs/{view}?{CONFIG}" for view in ("content", "history", "listeners")),
    f"configs/change?{CONFIG}&number=2",
    *("services", "clients", "configs", "configs/new", "topics", "topics/clicks"),
    *("topics/clicks/archive", "nodes", "counter", "lookup", "namespaces", "users", "roles"),
    *("tokens", "cluster", "audit", "login", ""),
]


def populate(site, server, connect):
    agent, port = Agent(site, sdks.GO_2_3), 8000
    for service in ["orders"] * 3 + ["checkout", "gateway", "payments", "inventory"]:
        client, port = Client(agent, server.nacos), port + 1
        client.register(service, Instance(port, metadata={"version": "2.4.1", "zone": "a"}))
        for used in USES.get(service, []):
            client.subscribe(used)
    for _ in range(3):
        client.register("search", Instance(8100))
        client.deregister("search", Instance(8100))
    client.register("billing-db", Instance(site.port(), site.ip), ephemeral=False)
    override = {"serviceName": "orders", "ip": "127.0.0.1", "port": 8002, "weight": 5}
    server.call_nacos("PUT", "/v1/ns/instance", **override)
    config = {
        "dataId": "orders.yaml",
        "group": "DEFAULT_GROUP",
        "type": "yaml",
        "appName": "orders",
    }
    for pool in 10, 20:
        server.call_nacos("POST", "/v1/cs/configs", content=YAML.format(pool), **config)
    client.listen_config("orders.yaml")
    broker = Nsqd(site, server)
    for channel in "archive", "metrics":
        broker.create_channel("clicks", channel)
    broker.publish("clicks", ["click"] * 1200)
    connect(sdks.GO_NSQ, server.lookup_http).consume("clicks", "archive")
    return broker


@pytest.mark.parametrize(("locale", "title"), [("en-GB", "Overview"), ("zh-CN", "总览")])
def test_every_page_is_accessible_and_fits(site, server, connect, open_console, locale, title):
    broker = populate(site, server, connect)
    console = open_console(f"http://{server.admin}/", locale=locale)
    console.open("clients")
    client = console.main.locator("td a").first.get_attribute("href")
    for path in [client, f"nodes/{broker.http}", *PAGES]:
        console.open(path)
        name = path.split("?")[0].replace(broker.http, "one").replace("/", "-")
        console.audit(name or "overview")
    expect(console.row("search")).to_contain_text("127.0.0.1:8100")

    heading = console.main.get_by_role("heading", level=1)
    expect(heading).to_have_text(title)
    console.page.locator("#theme").click()
    console.page.locator("#language").click()
    expect(heading).not_to_have_text(title)
    expect(console.page.locator("html")).to_have_attribute("data-theme", "dark")
