import json

from playwright.sync_api import expect

from harness import sdks
from harness.client import Instance
from harness.waiting import eventually

HOSTILE = "<img/src=x/onerror=alert(1)>\"'&%2F#?/../x"


def served(server, service):
    hosts = json.loads(server.call_nacos("GET", "/v1/ns/instance/list", serviceName=service))
    return {host["port"]: host for host in hosts["hosts"]}


def test_instances_are_overridden_drained_and_explained(server, connect, console):
    console.open("")
    expect(console.main).to_contain_text(f"spring.cloud.nacos.server-addr={server.nacos}")
    console.audit("empty")
    first, second, web = (connect(sdks.GO_2_3, server.nacos) for _ in range(3))
    first.register("orders", Instance(8001, metadata={"zone": "a"}))
    second.register("orders", Instance(8002))
    web.register("web", Instance(9001))
    web.subscribe("orders")
    expect(console.main).to_contain_text("127.0.0.1:8002 registered")
    console.follow("orders")

    row = console.row("127.0.0.1:8001")
    console.act("Edit", row, weight="5", metadata='{"zone": "b"}')
    expect(row).to_contain_text("registered 1")
    expect(row).to_contain_text("zone=b (registered a)")
    assert served(server, "orders")[8001]["weight"] == 5
    console.press("Take offline", row)
    expect(console.dialog).to_contain_text("127.0.0.1:8001 of orders")
    console.confirm()
    assert set(served(server, "orders")) == {8002}
    console.act("Clear overrides", row)
    assert served(server, "orders")[8001]["metadata"] == {"zone": "a"}

    web.agent.process.freeze()
    console.act("Drain", row)
    expect(row).to_contain_text("0 of 1 subscribers let go")
    web.agent.process.thaw()
    expect(row).to_contain_text("1 of 1 subscribers let go")
    console.press("Undrain", row)
    eventually(lambda: set(served(server, "orders")), {8001, 8002})

    console.follow("Subscribers")
    expect(console.row("Current")).to_have_count(1)
    console.follow("Timeline")
    second.agent.process.kill()
    expect(console.main).to_contain_text("127.0.0.1:8002 removed: the connection closed")
    console.follow("Dependencies")
    console.follow("web", console.main.locator("table"))
    expect(console.row("orders")).to_be_visible()
    console.follow("Instances")
    with console.page.expect_navigation():
        console.row("9001").locator("a[href^=clients]").click()
    expect(console.row("orders")).to_be_visible()
    console.act("Evict")
    console.open("audit")
    expect(console.main).to_contain_text("evicted the client")


def test_any_name_stays_text_and_can_be_managed_and_deleted(server, site, console):
    console.open("services")
    console.act("New service", name=HOSTILE)
    expect(console.main.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    metadata = json.dumps({"<b>": "</td><script>alert(1)</script>"})
    console.act("New instance", address=server.nacos, metadata=metadata)
    expect(console.row(server.nacos)).to_contain_text("<b>=</td><script>alert(1)</script>")

    console.follow("Settings")
    console.press("Edit")
    console.fill({"threshold": "2"})
    console.press("Save", console.dialog)
    expect(console.dialog).to_contain_text("from 0 to 1")
    console.excuse("status of 400")
    console.fill({"threshold": "0.25"})
    console.confirm()
    expect(console.main).to_contain_text("0.25")
    console.act("Edit probe", probe="HTTP", path="/health", port=str(site.port()))
    console.open("")
    expect(console.row(HOSTILE)).to_contain_text("1 unhealthy")

    console.follow(HOSTILE)
    console.act("Remove")
    console.follow("Settings")
    console.act("Delete")
    expect(console.main).to_contain_text("No services found")


def test_updates_keep_focus_scroll_and_typing_and_an_outage_is_said(server, connect, console):
    provider = connect(sdks.GO_2_3, server.nacos)
    for number in range(60):
        provider.register(f"svc-{number:02}", Instance(8000))
    console.open("services")
    console.follow("Next")
    expect(console.row("svc-")).to_have_count(10)
    console.page.keyboard.type("/svc-5")
    expect(console.page).to_have_url(f"{console.root}services?q=svc-5")
    provider.register("svc-5x", Instance(8000))
    expect(console.row("svc-")).to_have_count(11)
    expect(console.main.locator("[name=q]")).to_be_focused()

    console.open("services")
    link = console.row("svc-40").get_by_role("link")
    link.focus()
    scrolled = console.page.evaluate("scrollY")
    provider.register("svc-41x", Instance(8000))
    expect(console.row("svc-41x")).to_have_count(1)
    expect(link).to_be_focused()
    assert console.page.evaluate("scrollY") == scrolled > 0

    console.press("New service")
    console.page.keyboard.type("half-ty")
    server.stop()
    banner = console.page.get_by_text("The server is unreachable")
    expect(banner).to_be_visible()
    server.start()
    expect(banner).to_be_hidden()
    console.excuse("ERR_CONNECTION|ERR_EMPTY_RESPONSE")
    console.page.keyboard.type("ped")
    expect(console.dialog.locator("[name=name]")).to_have_value("half-typed")
