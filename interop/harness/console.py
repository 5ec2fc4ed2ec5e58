"""The web console in headless Chromium."""

import os
import re
import shutil
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, ConsoleMessage, Locator, Playwright, expect

from .site import INTEROP
from .waiting import DEADLINE

AXE = INTEROP / "agents/node/node_modules/axe-core/axe.min.js"
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
]
WIDE, NARROW = 1360, 390

expect.set_options(timeout=DEADLINE * 1000)


def launch(playwright: Playwright) -> Browser:
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    return playwright.chromium.launch(executable_path=program, args=QUIET)


class Console:
    """One user's window. `errors` gathers what the browser complains of."""

    def __init__(self, browser: Browser, root: str, locale: str = "en-GB") -> None:
        self.root = root
        self.errors: list[str] = []
        self.page = browser.new_page(viewport={"width": WIDE, "height": 860}, locale=locale)
        self.page.set_default_timeout(DEADLINE * 1000)
        self.page.on("console", self._note)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.main = self.page.locator("main")
        self.dialog = self.page.get_by_role("dialog")

    def _note(self, message: ConsoleMessage) -> None:
        if message.type in ("error", "warning"):
            self.errors.append(f"{message.text} ({message.location['url']})")

    def excuse(self, pattern: str) -> None:
        """Takes back the complaints about requests that a scenario made fail. There must be one."""
        with self.page.expect_console_message(lambda message: message.text == "flushed"):
            self.page.evaluate("console.log('flushed')")
        others = [error for error in self.errors if not re.search(pattern, error)]
        assert others != self.errors, f"nothing failed with {pattern}"
        self.errors[:] = others

    def open(self, path: str) -> None:
        self.page.goto(self.root + path)

    def follow(self, name: str, within: Locator | None = None) -> None:
        with self.page.expect_navigation():
            (within or self.main).get_by_role("link", name=name, exact=True).first.click()

    def row(self, text: str) -> Locator:
        return self.main.get_by_role("row").filter(has_text=text)

    def press(self, name: str, within: Locator | None = None) -> None:
        (within or self.main).get_by_role("button", name=name, exact=True).click()

    def fill(self, fields: dict[str, str], within: Locator | None = None) -> None:
        """The keys are the fields' names in their form."""
        for name, value in fields.items():
            field = (within or self.dialog).locator(f"[name={name}]")
            is_choice = field.evaluate("field => field instanceof HTMLSelectElement")
            (field.select_option if is_choice else field.fill)(value)

    def confirm(self) -> None:
        """Sends the open dialog, and waits until that has succeeded."""
        self.dialog.locator("button.primary").click()
        expect(self.dialog).to_be_hidden()
        self.page.wait_for_load_state()

    def act(self, name: str, within: Locator | None = None, /, **fields: str) -> None:
        self.press(name, within)
        expect(self.dialog).to_be_visible()
        self.fill(fields)
        self.confirm()

    def log_in(self, username: str, password: str) -> None:
        self.fill({"user": username, "password": password}, self.main)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")

    def audit(self, name: str) -> None:
        """Holds the page to axe's rules in both themes, and to the width of a phone.

        With CONSOLE_SCREENSHOTS set to a directory, a picture of each look is saved there.
        """
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        # Only contrast depends on the theme.
        self._look(name, "dark", WIDE, {"runOnly": ["color-contrast"]})
        self._look(name, "light", NARROW, None)
        self._look(name, "light", WIDE, {})

    def _look(self, name: str, theme: Any, width: int, axe: dict[str, object] | None) -> None:
        self.page.emulate_media(color_scheme=theme)
        self.page.set_viewport_size({"width": width, "height": 860})
        if directory := os.environ.get("CONSOLE_SCREENSHOTS"):
            language = self.page.locator("html").get_attribute("lang")
            self.page.screenshot(path=Path(directory, f"{name}.{language}.{theme}.{width}.png"))
        overflow = self.page.evaluate("document.documentElement.scrollWidth - innerWidth")
        assert overflow <= 0, f"{name} is too wide for a window of {width}"
        if axe is not None:
            options = axe | {"resultTypes": ["violations"], "preload": False}
            found = self.page.evaluate("options => axe.run(options)", options)["violations"]
            serious = [one for one in found if one["impact"] in ("serious", "critical")]
            faults = {one["id"]: [node["html"] for node in one["nodes"]] for one in serious}
            assert not faults, f"{name}, {theme}: {faults}"
