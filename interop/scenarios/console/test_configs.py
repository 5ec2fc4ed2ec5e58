import re

from playwright.sync_api import expect

from harness import sdks
from harness.waiting import eventually

CONTENT = "configs/content?namespace=public&group=DEFAULT_GROUP&id=app.yaml"


def stored(server, data_id="app.yaml", **query):
    return server.call_nacos(
        "GET", "/v1/cs/configs", dataId=data_id, group="DEFAULT_GROUP", **query
    )


def test_editing_with_checks_a_diff_a_conflict_and_a_rollback(server, connect, console):
    console.open("configs")
    console.follow("New config")
    console.fill({"id": "app.yaml", "content": "pool: 10\nbad: a: b\n"}, console.main)
    expect(console.main.locator(".verdict")).to_contain_text("line 2")
    console.fill({"content": "pool: 10\nname: <b>订单</b>\n"}, console.main)
    expect(console.main.locator(".verdict")).to_contain_text("Valid yaml")
    expect(console.main.locator(".token.key").first).to_have_text("pool")
    # The colours have to lie exactly under the typed text.
    assert len({key.bounding_box()["x"] for key in console.main.locator(".token.key").all()}) == 1
    console.act("Review and publish")
    client = connect(sdks.GO_2_3, server.nacos)
    assert client.get_config("app.yaml") == "pool: 10\nname: <b>订单</b>\n"
    client.listen_config("app.yaml")

    console.fill({"content": "pool: 20\n"}, console.main)
    client.publish_config("app.yaml", "pool: 15\r\n")
    expect(console.main.get_by_text("Someone else has changed")).to_be_visible()
    console.press("Review and publish")
    expect(console.dialog).to_contain_text("published first")
    expect(console.dialog.locator("tr.bad")).to_contain_text("pool: 15")
    console.audit("conflict")
    client.publish_config("app.yaml", "pool: 16\r\n")
    console.press("Overwrite", console.dialog)
    expect(console.dialog.locator("tr.bad")).to_contain_text("pool: 16")
    assert stored(server) == "pool: 16\r\n"
    console.confirm()
    assert stored(server) == "pool: 20\r\n"

    console.follow("Listeners")
    expect(console.row("Current")).to_have_count(1)
    console.follow("History")
    console.follow("Change 4")
    expect(console.main.locator("tr.good")).to_contain_text("pool: 20")
    console.act("Roll back")
    assert stored(server) == "pool: 16\r\n"


def test_beta_export_deletion_and_import(server, connect, console, tmp_path):
    client = connect(sdks.GO_2_3, server.nacos)
    client.publish_config("app.yaml", "\npool: 1\n")
    console.open(CONTENT)
    expect(console.main.locator("textarea")).to_have_value("\npool: 1\n")
    console.follow("Beta")
    console.fill({"addresses": "127.0.0.1", "content": "pool: 2\n"}, console.main)
    console.act("Review and publish")
    eventually(lambda: client.get_config("app.yaml"), "pool: 2\n")
    console.follow("Content")
    expect(console.main.locator("textarea")).to_have_value("\npool: 1\n")
    console.follow("Beta")
    console.act("Release to everyone")
    expect(console.main.locator("textarea")).to_have_value("pool: 2\n")

    console.open("configs")
    with console.page.expect_download() as download:
        console.main.get_by_role("link", name="Export").click()
    download.value.save_as(tmp_path / "export.zip")
    console.follow("app.yaml")
    console.act("Delete")
    expect(console.page).to_have_url(re.compile("history"))
    console.open("configs")
    expect(console.main).to_contain_text("No configs found")
    console.press("Import")
    console.dialog.locator("[type=file]").set_input_files(tmp_path / "export.zip")
    console.press("Import", console.dialog)
    expect(console.dialog).to_contain_text("Configs imported: 1")
    assert stored(server) == "pool: 2\n"
