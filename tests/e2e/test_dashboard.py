"""The dashboard as a whole, in a browser: signing in, staying fresh, and every view's looks."""

import re

import pytest
from batches import BATCHING, chat_line, submit
from dashboard import (
    ADMIN,
    IN_FIREFOX,
    PROFILES,
    READ_KEY,
    allow_failed_loads,
    create_key,
    figures,
    frozen,
    think,
)
from fakes import answering
from playwright.sync_api import expect
from processes import ADMIN_KEY, eventually
from replies import ask

pytest_plugins = ["dashboard_fixtures"]

VIEWS = ["Now", "Users", "Requests", "Batches", "Thoughts saved", "Keys"]
HOSTILE = "=1+1</script><img src=x onerror=alert(1)>\"'&amp;%2F#?名"


def test_only_an_admin_key_signs_in_and_only_this_tab_keeps_it(gateway, visit):
    tab = visit(gateway, key=None)
    for wrong in ("nonsense 鍵", "editor-key"):
        with tab.page.expect_response("**/api/gateway"):
            tab.sign_in(wrong)
        expect(tab.page.locator("form")).to_contain_text("not an admin key")
        eventually(lambda: tab.page.evaluate("sessionStorage.length") == 0)
    tab.sign_in()
    expect(tab.title).to_have_text("Now")
    allow_failed_loads(tab)

    tab.page.reload()
    expect(tab.title).to_have_text("Now")
    assert tab.page.context.storage_state() == {"cookies": [], "origins": []}
    assert ADMIN_KEY not in tab.page.url + tab.page.content()

    tab.button("Sign out").click()
    expect(tab.title).to_have_text("Sign in")
    assert tab.page.evaluate("sessionStorage.length") == 0


def test_each_empty_view_says_what_will_fill_it(gateway, visit):
    tab = visit(gateway)
    expected = [
        ["Nothing is running"],
        ["No requests in this period"],
        ["No requests yet"],
        ["No batches"],
        ["Nothing needed saving in this period"],
        ["No keys in the store"],
    ]
    for view, titles in zip(VIEWS, expected, strict=True):
        tab.go(view)
        expect(tab.page.locator(".empty strong")).to_have_text(titles)


def test_the_read_key_gets_every_view_and_no_control(fake, serve, visit, hold):
    gateway = serve(fake.url, profiles=PROFILES, admin=ADMIN, ledger={"text": True})
    create_key(visit(gateway), "ann")
    gateway.row(think(gateway, fake, "editor", 5))
    hold(gateway)
    tab = visit(gateway, READ_KEY)
    expect(tab.page.get_by_role("banner")).to_contain_text("read-only")
    buttons = tab.page.get_by_role("main").get_by_role("button")
    for view, card in (("Now", "Turns"), ("Keys", "In the store")):
        tab.go(view)
        expect(tab.rows(card)).to_have_count(1)
        expect(buttons).to_have_count(0)

    tab.go("Thoughts saved")
    expect(figures(tab.card("Resume"))).to_have_text(["0", "0"])

    tab.go("Requests")
    tab.rows("Ledger").get_by_role("link").click()
    expect(tab.card("Timeline")).to_be_visible()
    expect(tab.card("Text")).to_have_count(0)


def tab_to(tab, target, key="Tab"):
    for _ in range(30):
        tab.page.keyboard.press(key)
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab does not reach {target}")


def test_the_keyboard_is_enough(gateway, visit, hold):
    held, tab = hold(gateway), visit(gateway, key=None)
    keyboard = tab.page.keyboard
    expect(tab.page.get_by_label("Admin key")).to_be_focused()
    keyboard.type(f"{ADMIN_KEY}\n")
    expect(tab.title).to_have_text("Now")

    tab_to(tab, cancel := tab.button("Cancel the turn of editor"))
    expect(cancel).to_have_css("outline-style", "solid")
    keyboard.press("Enter")
    expect(tab.button("Let it run")).to_be_focused()
    keyboard.press("Escape")
    expect(cancel).to_be_focused()
    for key in ("Enter", "Tab", "Enter"):
        keyboard.press(key)
    assert held.hung_up.wait(20)

    gateway.rows(1)
    tab_to(tab, tab.page.get_by_role("link", name="Requests"), "Shift+Tab")
    keyboard.press("Enter")
    tab_to(tab, tab.rows("Ledger").get_by_role("link"))
    keyboard.press("Enter")
    expect(tab.title).to_have_text("Turn of editor")
    expect(tab.title).to_be_focused()


def test_refreshing_stops_while_live_is_off(gateway, visit, hold):
    tab = visit(gateway, key=None)
    tab.page.clock.install()  # Before the page sets a timer that this clock could not clear.
    tab.sign_in()
    tab.page.get_by_label("Live").uncheck()
    tab.go("Users")
    asked = []
    tab.page.on("request", lambda request: asked.append(request.url))
    tab.page.clock.run_for(30_000)
    tab.go("Now")
    assert asked == [f"{tab.url}api/gateway", f"{tab.url}api/now"]

    hold(gateway)
    tab.page.get_by_label("Live").check()
    expect(tab.rows("Turns")).to_have_count(1)


def test_a_lost_gateway_is_reported_until_it_is_back(gateway, visit):
    tab = visit(gateway)
    problem = tab.page.locator("#problem")
    tab.page.context.set_offline(True)
    expect(problem).to_contain_text("The gateway does not answer")
    expect(tab.card("gpu")).to_be_visible()
    tab.page.context.set_offline(False)
    expect(problem).to_be_empty()
    allow_failed_loads(tab)


def test_a_gateway_that_hangs_is_not_shown_as_live(gateway, visit):
    tab = visit(gateway)
    problem, live = tab.page.locator("#problem"), tab.page.get_by_text("Live", exact=True)
    expect(live).to_be_visible()
    with frozen(gateway):
        expect(problem).to_contain_text(re.compile(r"not answered yet\. What you see is from .*\d"))
        expect(live).to_be_hidden()
        expect(tab.page.get_by_text("Out of date")).to_be_visible()
    expect(problem).to_be_empty()
    expect(live).to_be_visible()


def tour(tab, user):
    """Stops at every view, at one user and at one turn."""
    for view in VIEWS:
        tab.go(view)
        yield view
    tab.go("Users")
    tab.card("Usage").get_by_role("link", name=user).click()
    expect(tab.card("Thinking lengths").locator("canvas")).to_be_visible()
    yield "user"
    tab.page.get_by_role("link", name="See their requests").click()
    tab.rows("Ledger").get_by_role("link").last.click()
    expect(tab.title).to_have_text(f"Turn of {user}")
    yield "turn"


@pytest.mark.parametrize("width", [320, 940])
def test_no_view_is_wider_than_a_narrow_screen(fake, serve, visit, hold, width):
    user = "a_very_long_name_" * 3
    gateway = serve(fake.url, profiles=PROFILES | {user: PROFILES["desk"]})
    think(gateway, fake, user, 50)
    gateway.post(user, model="unknown" * 20)
    gateway.rows(2)
    hold(gateway, user, tokens=5)
    tab = visit(gateway, viewport={"width": width, "height": 640})
    create_key(tab, "ann")
    overflows = dict.fromkeys(tour(tab, user), tab.overflow)
    assert overflows == dict.fromkeys(overflows, 0)


def luminance(colour):
    channels = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.skipif(IN_FIREFOX, reason="Playwright cannot switch its colour scheme")
def test_light_and_dark_follow_the_system_and_are_legible(gateway, visit):
    gateway.row(ask(gateway).id)
    tab = visit(gateway)
    tab.go("Users")
    canvas = tab.card("Requests").locator("canvas")

    def colour(name):
        return canvas.evaluate(f"it => getComputedStyle(it).getPropertyValue('--{name}')")

    def bar_colour():
        return canvas.evaluate("it => Chart.getChart(it).data.datasets[0].backgroundColor")

    for scheme in ("dark", "light"):
        tab.page.emulate_media(color_scheme=scheme)
        assert (luminance(colour("page")) < 0.5) == (scheme == "dark")
        eventually(lambda: bar_colour() == colour("accent"))
        for text in ("text", "muted", "accent", "thinking", "good", "warn", "bad"):
            for ground in ("page", "card"):
                darker, lighter = sorted(luminance(colour(name)) for name in (text, ground))
                assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (scheme, text, ground)


def test_users_text_stays_text(fake, serve, visit, hold):
    users = {HOSTILE: {"profile": "editor", "key": "editor-key"}}
    gateway = serve(fake.url, users=users, profiles={"editor": BATCHING}, ledger={"text": True})
    fake.replies.append(answering(HOSTILE, thought=HOSTILE))
    ask(gateway, text=HOSTILE)
    gateway.post(model=HOSTILE)
    gateway.rows(2)
    hold(gateway)
    submit(gateway.client(), [chat_line("a")])

    tab = visit(gateway)
    create_key(tab, HOSTILE, "editor")
    for stop in tour(tab, HOSTILE):
        expect(tab.page.get_by_role("main"), stop).to_contain_text(HOSTILE)
        assert tab.page.locator("img, main script").count() == 0, stop
    expect(tab.card("Text").locator("pre")).to_contain_text(["<img src=x", HOSTILE, HOSTILE])
