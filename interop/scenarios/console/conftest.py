import pytest
from playwright.sync_api import sync_playwright

from harness.console import Console, launch


@pytest.fixture
def open_console(site):
    """Opens a window on a URL, and fails the scenario if the browser has complained of anything."""
    consoles = []
    with sync_playwright() as playwright:
        browser = launch(playwright)

        def open_one(root, **options):
            consoles.append(Console(browser, root, **options))
            return consoles[-1]

        yield open_one
        browser.close()
    assert [error for console in consoles for error in console.errors] == []


@pytest.fixture
def console(open_console, server):
    return open_console(f"http://{server.admin}/")
