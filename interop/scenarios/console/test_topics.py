import re

from playwright.sync_api import expect

from harness import sdks
from harness.nsqd import Nsqd, producers
from harness.rollcall import Rollcall
from harness.waiting import eventually


def test_nsq_is_managed_under_a_base_path(site, connect, open_console):
    server = Rollcall(site, "--base-path=/ops/rollcall")
    console = open_console(f"http://{server.admin}/ops/rollcall/")
    first, second = Nsqd(site, server), Nsqd(site, server)
    for broker in first, second:
        broker.create_channel("clicks", "archive")
        broker.publish("clicks", ["a", "b", "c"])
    first.create_channel("..", "tail#ephemeral")
    console.open("topics/")
    console.follow("clicks")
    expect(console.row("archive").get_by_role("cell").nth(1)).to_have_text("6")
    console.follow("archive")
    expect(console.page).to_have_url(f"{console.root}topics/clicks/archive")
    console.act("Pause")
    assert first.channels("clicks", "paused") == {"archive": True}
    console.act("Empty")
    assert second.channels("clicks", "depth") == {"archive": 0}
    console.act("Unpause")
    connect(sdks.GO_NSQ, server.lookup_http).consume("clicks", "archive")
    expect(console.row("go-nsq")).to_have_count(2)
    rate = console.main.locator("figure", has_text="Messages per second").locator(".line")
    expect(rate).to_have_attribute("d", re.compile("L.*L"))

    console.follow("clicks")
    second.process.freeze()
    expect(console.main.locator("#left-out")).to_contain_text(second.http)
    second.process.thaw()
    console.act("Tombstone", console.row(second.http))
    eventually(lambda: producers(server, "clicks"), {first.http})
    console.open("counter")
    expect(console.main.get_by_role("definition").first).to_have_text("3")

    console.open("nodes")
    console.follow("..")
    console.follow("tail#ephemeral")
    expect(console.row(first.http)).to_be_visible()
    console.follow("..")
    console.act("Delete")
    assert ".." not in first.topics()
    console.open("lookup")
    console.act("New topic or channel", topic="later", channel="waiting")
    console.act("Delete", console.row("waiting"))
    expect(console.row("later")).to_have_count(1)
