import pytest
from playwright.sync_api import expect

from harness import sdks
from harness.client import Instance
from harness.proxy import strip_prefix
from harness.rollcall import Rollcall


@pytest.fixture
def server(site):
    return Rollcall(site, "--auth=always")


def test_users_see_and_do_only_what_an_administrator_grants(server, connect, console, open_console):
    provider = connect(sdks.GO_2_3, server.nacos, **server.admin_credentials())
    provider.register("orders", Instance(8001))
    provider.register("payroll", Instance(8002))
    console.open("namespaces")
    console.fill({"user": "admin", "password": "wrong"}, console.main)
    console.press("Log in")
    expect(console.main).to_contain_text("wrong password")
    console.excuse("status of 403")
    console.log_in(**server.admin_credentials())
    assert "session" not in console.page.evaluate("document.cookie")

    console.act("New namespace", name="Staging", id="staging")
    console.act("Edit", console.row("Staging"), description="Before release")
    expect(console.row("Staging")).to_contain_text("Before release")
    console.act("Delete", console.row("Staging"))
    expect(console.row("Staging")).to_have_count(0)
    console.open("users")
    console.act("New user", user="ada", password="first-Pa55")
    console.act("Add role", console.row("ada"), role="readers")
    console.follow("Roles")
    console.act("Grant", console.row("readers"), resource="public:*:naming/orders")
    expect(console.row("readers")).to_contain_text("naming/orders")
    console.audit("roles-granted")

    ada = open_console(console.root)
    ada.open("services")
    ada.log_in("ada", "first-Pa55")
    expect(ada.row("orders")).to_be_visible()
    expect(ada.page.locator("body")).not_to_contain_text("payroll")
    expect(ada.page.get_by_role("link", name="Audit trail")).to_have_count(0)
    ada.follow("orders")
    expect(ada.row("8001")).to_be_visible()
    expect(ada.main.get_by_role("button")).to_have_count(0)
    ada.act("Password", ada.page.locator(".side"), current="first-Pa55", password="second-Pa55")
    ada.open("services")
    console.act("Withdraw", console.row("readers"))
    expect(ada.main).to_contain_text("No services found")

    console.follow("API tokens")
    console.press("New token")
    console.fill({"name": "deploy", "roles": "ROLE_ADMIN"})
    console.press("Create", console.dialog)
    token = console.dialog.locator("pre").inner_text()
    listing = {"accessToken": token, "pageNo": 1, "pageSize": 9}
    assert "payroll" in server.call_nacos("GET", "/v1/ns/service/list", **listing)
    console.audit("token-made")
    console.page.keyboard.press("Escape")
    console.act("Revoke", console.row("deploy"))
    with pytest.raises(OSError, match="403"):
        server.call_nacos("GET", "/v1/ns/service/list", **listing)

    console.follow("Users")
    console.act("Delete", console.row("ada"))
    expect(ada.main.get_by_role("heading")).to_have_text("Log in")
    console.open("audit?q=ada")
    expect(console.row("deleted the user")).to_contain_text("admin")
    console.open("cluster")
    expect(console.row("This server")).to_contain_text("Up")
    with console.page.expect_navigation():
        console.press("Log out", console.page.locator(".side"))
    console.open("users")
    expect(console.main.get_by_role("heading")).to_have_text("Log in")


def test_a_proxy_may_strip_a_prefix_that_the_server_does_not_know(site, server, open_console):
    console = open_console(f"http://{strip_prefix(site, '/ops', server.admin)}/ops/")
    console.open("services/timeline?name=orders")
    console.log_in(**server.admin_credentials())
    expect(console.page).to_have_url(f"{console.root}services/timeline?name=orders")
    console.follow("Services")
    console.act("New service", name="orders")
    expect(console.main).to_contain_text("No instances found")
    assert [cookie["path"] for cookie in console.page.context.cookies()] == ["/ops"]
