"""Fixtures for the dashboard's tests, which name this module in `pytest_plugins`."""

import contextlib

import pytest
from dashboard import ADMIN, IN_FIREFOX, PROFILES, Dashboard, chromium, firefox
from fakes import Held, chunk
from playwright.sync_api import expect
from processes import ADMIN_KEY


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    with (firefox if IN_FIREFOX else chromium)(downloads_path=downloads) as browser:
        yield browser


@pytest.fixture
def gateway(fake, serve):
    return serve(fake.url, engine={"slots": 1}, profiles=PROFILES, admin=ADMIN)


@pytest.fixture
def visit(browser, serve):
    """Opens a tab, which must have no complaint at the end. It closes before the gateway stops."""
    tabs = []

    def start(gateway, key=ADMIN_KEY, **options):
        tabs.append(tab := Dashboard(browser, gateway, **options))
        if key:
            tab.sign_in(key)
            expect(tab.title).to_have_text("Now")
        return tab

    yield start
    for tab in tabs:
        tab.page.close()
        assert tab.complaints == []


@pytest.fixture
def hold(fake, serve):
    """Starts a turn that thinks so many tokens, and keeps its slot until the gateway is to stop."""
    with contextlib.ExitStack() as connections:

        def start(gateway, user="editor", tokens=50):
            fake.replies.append(held := Held(*[chunk(reasoning=" hm")] * tokens))
            held.client = connections.enter_context(gateway.open(user))
            assert held.started.wait(20)
            return held

        yield start
