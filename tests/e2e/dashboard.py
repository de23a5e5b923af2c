"""Opens the dashboard in a headless browser, and has the steps that its tests share."""

import contextlib
import os
import shutil
import signal

from fakes import answering
from playwright.sync_api import expect, sync_playwright
from processes import ADMIN_KEY
from replies import ask

READ_KEY = "read-secret"
ADMIN = {"listen": "127.0.0.1:0", "key": ADMIN_KEY, "read_key": READ_KEY}
PROFILES = {
    "editor": {"thinking": {"budget": 100, "max": 400, "learn": False}},
    "desk": {"thinking": {"budget": 10, "max": 20, "learn": False}},
}
IN_FIREFOX = os.environ.get("TAZUNA_BROWSER") == "firefox"
PATIENCE_MS = 20_000
expect.set_options(timeout=PATIENCE_MS)


@contextlib.contextmanager
def chromium(**options):
    """The system's own, which can reach nothing but loopback."""
    path = shutil.which("chromium")
    assert path, "The browser tests need chromium on the PATH."
    with sync_playwright() as playwright:
        fence = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=path, args=[fence], **options)


@contextlib.contextmanager
def firefox(**options):
    """The system's own, through WebDriver BiDi, with no telemetry, updates or name lookups."""
    path = shutil.which("firefox")
    assert path, "TAZUNA_BROWSER=firefox needs it on the PATH."
    quiet = {
        "app.update.enabled": False,
        "datareporting.policy.dataSubmissionEnabled": False,
        "datareporting.healthreport.uploadEnabled": False,
        "toolkit.telemetry.enabled": False,
        "network.dns.disabled": True,
    }
    with sync_playwright() as playwright:
        yield playwright.firefox.launch(
            channel="moz-firefox", executable_path=path, firefox_user_prefs=quiet, **options
        )


class Dashboard:
    """One tab. `complaints` has its errors, policy violations and requests to anywhere else."""

    def __init__(self, browser, gateway, **options):
        self.url = f"http://127.0.0.1:{gateway.admin_port}/"
        self.complaints = []
        self.page = browser.new_page(**{"locale": "en-US"} | options)
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("pageerror", lambda error: self.complaints.append(str(error)))
        self.page.on("console", self.on_console)
        self.page.on("request", self.on_request)
        self.page.goto(self.url)

    def on_console(self, message):
        if message.type in ("error", "warning"):
            self.complaints.append(message.text)

    def on_request(self, request):
        if not request.url.startswith((self.url, f"blob:{self.url}")):
            self.complaints.append(f"a request to {request.url}")

    def sign_in(self, key=ADMIN_KEY):
        self.page.get_by_label("Admin key").fill(key)
        self.page.keyboard.press("Enter")

    def go(self, view):
        self.page.get_by_role("navigation", name="Views").get_by_text(view).click()
        expect(self.title).to_have_text(view)

    def open_turn(self, turn_id):
        self.page.goto(f"{self.url}#turn?id={turn_id}")
        expect(self.card("Details")).to_contain_text(turn_id)

    def choose(self, menu, value):
        self.page.get_by_role("combobox", name=menu).select_option(value)

    @property
    def title(self):
        return self.page.get_by_role("heading", level=1)

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    @property
    def overflow(self):
        """How much wider than the window the page is."""
        return self.page.locator("html").evaluate("it => it.scrollWidth - it.clientWidth")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def card(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def rows(self, card):
        return self.card(card).locator("tbody tr")

    def column(self, card, name):
        return self.card(card).locator(f'td[data-name="{name}"]')

    def chart(self, card):
        """The points that Chart.js holds, by the label of their series."""
        return (
            self.card(card)
            .locator("canvas")
            .evaluate(
                "canvas => Object.fromEntries("
                "  Chart.getChart(canvas).data.datasets.map(set => [set.label, [...set.data]]))"
            )
        )


def think(gateway, fake, user, tokens):
    fake.replies.append(answering("Hi", thought="x" * tokens))
    return ask(gateway, user).id


def allow_failed_loads(tab):
    """The browser logs each refusal and lost connection as an error."""
    tab.complaints[:] = [text for text in tab.complaints if "Failed to load resource" not in text]


def figures(card):
    return card.locator("dd b")


@contextlib.contextmanager
def frozen(gateway):
    """It still takes connections, and answers none."""
    gateway.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        gateway.process.send_signal(signal.SIGCONT)


def ask_for_key(tab, user, profile="desk"):
    tab.go("Keys")
    tab.button("Create key").click()
    tab.dialog.get_by_label("User").fill(user)
    tab.dialog.get_by_label("Profile").select_option(profile)
    tab.dialog.get_by_label("Expires").select_option("90d")


def create_key(tab, user, profile="desk"):
    ask_for_key(tab, user, profile)
    tab.button("Create").click()
    key = tab.page.get_by_label("New key").input_value()
    tab.button("Close").click()
    return key
