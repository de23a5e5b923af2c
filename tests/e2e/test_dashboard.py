"""The dashboard in a browser, against a running gateway."""

import contextlib
import csv
import re

import pytest
from batches import BATCHING, chat_line, submit
from dashboard import Dashboard, chromium
from fakes import FakeReciter, Held, answering, chunk, read_until
from playwright.sync_api import expect
from processes import ADMIN_KEY, QUESTION, bearer, eventually, fetch
from replies import ask

READ_KEY = "read-secret"
ADMIN = {"listen": "127.0.0.1:0", "key": ADMIN_KEY, "read_key": READ_KEY}
PROFILES = {
    "editor": {"thinking": {"budget": 100, "max": 400, "learn": False}},
    "desk": {"thinking": {"budget": 10, "max": 20, "learn": False}},
}
VIEWS = ["Now", "Users", "Requests", "Batches", "Thoughts saved"]
HOSTILE = "=1+1</script><img src=x onerror=alert(1)>\"'&amp;%2F#?名"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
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


def think(gateway, fake, user, tokens):
    fake.replies.append(answering("Hi", thought="x" * tokens))
    return ask(gateway, user).id


def allow_failed_loads(tab):
    """The browser logs each refusal and lost connection as an error."""
    tab.complaints[:] = [text for text in tab.complaints if "Failed to load resource" not in text]


def figures(card):
    return card.locator("dd b")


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
        ["No requests in this period", "No keys in the store"],
        ["No requests yet"],
        ["No batches"],
        ["Nothing needed saving in this period"],
    ]
    for view, titles in zip(VIEWS, expected, strict=True):
        tab.go(view)
        expect(tab.page.locator(".empty strong")).to_have_text(titles)


def test_now_shows_a_thought_against_its_grant_and_ceiling(gateway, visit, hold):
    tab = visit(gateway)
    hold(gateway)
    with gateway.open("desk"):
        expect(tab.column("Turns", "State")).to_have_text(["thinking", "waiting"])
        expect(tab.page.get_by_text("1 turn running, 1 waiting")).to_be_visible()
        expect(tab.card("gpu")).to_contain_text("1 of 1 slot busy")
        bar = tab.page.get_by_role("meter").first
        expect(bar).to_have_attribute("aria-valuetext", "50 tokens, grant 100 · ceiling 400")
        expect(bar.locator(".thinking")).to_have_attribute("style", "width: 12.5%;")
        expect(bar.locator(".granted")).to_have_attribute("style", "width: 25%;")
    expect(tab.rows("Turns")).to_have_count(1)


def test_a_turn_is_cancelled_once_that_is_confirmed(gateway, visit, hold):
    held, tab = hold(gateway), visit(gateway)
    tab.button("Cancel the turn of editor").click()
    tab.button("Let it run").click()
    tab.button("Cancel the turn of editor").click()
    assert not held.hung_up.is_set()

    tab.button("Cancel turn").click()
    assert read_until(held.client, b"\r\n").startswith(b"HTTP/1.1 410")
    assert held.hung_up.wait(20)
    expect(tab.card("Turns")).to_contain_text("Nothing is running")


def test_cancelling_a_turn_that_has_ended_says_so(gateway, visit, hold):
    held, tab = hold(gateway), visit(gateway)
    tab.button("Cancel the turn of editor").click()
    held.client.close()
    gateway.rows(1)
    tab.button("Cancel turn").click()
    expect(tab.page.get_by_role("dialog").get_by_role("alert")).to_contain_text("just ended")
    allow_failed_loads(tab)


def test_a_drained_engine_takes_no_turn_until_it_is_resumed(gateway, visit, hold):
    held, tab = hold(gateway), visit(gateway)
    state = tab.card("gpu").locator(".badge")
    tab.button("Drain gpu").click()
    expect(state).to_have_text("draining")
    held.client.close()
    expect(state).to_have_text("drained")

    with gateway.open("desk") as client:
        expect(tab.column("Turns", "State")).to_have_text(["waiting"])
        tab.button("Resume gpu").click()
        assert read_until(client, b"\r\n").startswith(b"HTTP/1.1 200")
    expect(state).to_have_text("up")


def test_users_shows_totals_and_charts_them(gateway, fake, visit):
    for user, tokens in (("editor", 60), ("editor", 30), ("desk", 5)):
        think(gateway, fake, user, tokens)
    gateway.post("desk", model="unknown")
    gateway.rows(4)
    tab = visit(gateway)
    tab.go("Users")
    expect(tab.card("Usage").get_by_role("link")).to_have_text(["editor", "desk"])
    expect(tab.column("Usage", "Thinking tokens")).to_have_text(["90", "5"])
    expect(tab.column("Usage", "Errors")).to_have_text(["0", "1"])
    assert sum(tab.chart("Requests")["Requests"]) == 4
    assert sum(tab.chart("Tokens")["Thinking"]) == 95
    assert sum(tab.chart("Errors")["Rejected, blocked or failed"]) == 1
    assert set(tab.chart("Waits")) == {"Mean", "Longest"}

    tab.page.get_by_role("combobox", name="User").select_option("desk")
    expect(tab.title).to_have_text("desk")
    assert sum(tab.chart("Tokens")["Thinking"]) == 5


def test_a_users_thoughts_are_set_against_their_grant_and_ceiling(gateway, fake, visit):
    for user, tokens in (("desk", 4), ("desk", 4), ("desk", 4), ("desk", 50), ("editor", 50)):
        think(gateway, fake, user, tokens)
    gateway.rows(5)
    tab = visit(gateway)
    tab.go("Users")
    tab.page.get_by_role("link", name="desk").click()
    card = tab.card("Thinking lengths")
    expect(card).to_contain_text("25% of these thoughts reached the ceiling. Try thinking.max: 40")

    chart = tab.chart("Thinking lengths")
    [short], [closed] = ([p for p in chart[s] if p["y"]] for s in ("Thoughts", "At the ceiling"))
    grant, ceiling = chart["Grant 10"][0]["x"], chart["Ceiling 20"][0]["x"]
    assert (short["y"], closed["y"]) == (3, 1)
    assert short["x"] < grant < ceiling and abs(ceiling - closed["x"]) <= 0.5

    tab.page.get_by_role("combobox", name="User").select_option("editor")
    expect(card).to_contain_text("1 thought, 0 at the ceiling")
    expect(card).not_to_contain_text("Try")


def create_key(tab, user):
    tab.go("Users")
    tab.button("Create key").click()
    dialog = tab.page.get_by_role("dialog")
    dialog.get_by_label("User").fill(user)
    dialog.get_by_label("Profile").select_option("desk")
    dialog.get_by_label("Expires").select_option("90d")
    tab.button("Create").click()
    key = dialog.get_by_label("New key").input_value()
    tab.page.keyboard.press("Enter")
    expect(dialog).to_be_hidden()
    return key


def chat_status(gateway, key):
    body = {"model": "m", "messages": QUESTION}
    return fetch(gateway.port, "/v1/chat/completions", body, bearer(key)).status


def test_a_key_is_shown_once_and_works_until_it_is_revoked(gateway, visit):
    tab = visit(gateway)
    key = create_key(tab, "ann")
    expect(tab.rows("Keys")).to_have_text([re.compile("ann.*desk.*active")])
    expect(tab.column("Keys", "Expires")).not_to_have_text("Never")
    expect(tab.page.get_by_label("New key")).to_have_count(0)
    assert chat_status(gateway, key) == 200

    tab.rows("Keys").get_by_role("button").click()
    tab.button("Revoke key").click()
    expect(tab.column("Keys", "State")).to_have_text("revoked")
    assert chat_status(gateway, key) == 401


def test_the_read_key_gets_every_view_and_no_control(fake, serve, visit, hold):
    gateway = serve(fake.url, profiles=PROFILES, admin=ADMIN, ledger={"text": True})
    create_key(visit(gateway), "ann")
    gateway.row(think(gateway, fake, "editor", 5))
    hold(gateway)
    tab = visit(gateway, READ_KEY)
    expect(tab.page.get_by_role("banner")).to_contain_text("read-only")
    buttons = tab.page.get_by_role("main").get_by_role("button")
    for view, card in (("Now", "Turns"), ("Users", "Keys")):
        tab.go(view)
        expect(tab.rows(card)).to_have_count(1)
        expect(buttons).to_have_count(0)

    tab.go("Thoughts saved")
    expect(figures(tab.card("Resume"))).to_have_text(["0", "0"])

    tab.go("Requests")
    tab.rows("Ledger").get_by_role("link").click()
    expect(tab.card("Timeline")).to_be_visible()
    expect(tab.card("Text")).to_have_count(0)


def test_requests_are_searched_filtered_and_exported(gateway, fake, visit):
    ids = [think(gateway, fake, user, n) for user, n in (("editor", 5), ("desk", 5), ("desk", 50))]
    gateway.post("editor", model="unknown")
    gateway.rows(4)
    tab = visit(gateway)
    tab.go("Requests")
    users, search = tab.column("Ledger", "User"), tab.page.get_by_label("Search")
    expect(users).to_have_text(["editor", "desk", "desk", "editor"])

    search.press_sequentially("DES")
    expect(users).to_have_text(["desk", "desk"])
    expect(search).to_be_focused()
    with tab.page.expect_download() as download:
        tab.button("Export CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        assert [row["id"] for row in csv.DictReader(file)] == [ids[2], ids[1]]

    tab.page.get_by_role("combobox", name="Thought").select_option("ceiling")
    expect(tab.column("Ledger", "Thinking")).to_have_text(["20Closed at its ceiling"])
    tab.page.reload()
    expect(search).to_have_value("DES")
    expect(users).to_have_count(1)

    tab.page.get_by_label("Status").select_option("rejected")
    expect(tab.card("Ledger")).to_contain_text("No request matches")
    tab.page.get_by_role("link", name="Clear filters").click()
    expect(users).to_have_count(4)
    expect(search).to_have_value("")


def test_requests_come_fifty_to_a_page(gateway, visit):
    for user in ["desk"] + ["editor"] * 50:
        gateway.post(user)
    gateway.rows(51)
    tab = visit(gateway)
    tab.go("Requests")
    users = tab.column("Ledger", "User")
    expect(users).to_have_text(["editor"] * 50)
    tab.page.get_by_role("link", name="Older").click()
    expect(users).to_have_text(["desk"])
    expect(tab.page.get_by_role("navigation", name="Pages")).to_have_text("Newest")


def test_a_turn_is_a_timeline_with_its_decisions(gateway, fake, visit, hold):
    held, tab = hold(gateway), visit(gateway)
    fake.replies.append(answering("Hi", thought="x" * 50))
    with gateway.open("desk") as client:
        expect(tab.rows("Turns")).to_have_count(2)
        expect(tab.column("Turns", "Waited").last).to_have_text(re.compile(r"\d s"))
        held.client.close()
        read_until(client, b"Hi")
    row = gateway.rows(2)[1]

    tab.go("Requests")
    tab.rows("Ledger").filter(has_text="desk").get_by_role("link").click()
    stages = tab.card("Timeline").get_by_role("listitem")
    expect(stages.first).to_contain_text("Waited")
    legs = stages.filter(has_text="Leg")
    generated = row["legs"][0]["tokens"]
    assert generated >= 20
    expect(legs).to_contain_text([f"{generated} tokens. The thought reached its", "Finished"])
    wait, leg = (stage.locator("i").bounding_box() for stage in (stages.first, legs.first))
    assert wait["x"] + wait["width"] == pytest.approx(leg["x"], abs=1)
    assert row["decisions"]
    expect(tab.column("Decisions", "Reason")).to_have_text([d["reason"] for d in row["decisions"]])
    expect(tab.card("Details")).to_contain_text(row["id"])


def test_a_turn_that_is_not_in_the_ledger_shows_nothing_of_the_last_one(gateway, visit):
    row, tab = gateway.row(ask(gateway).id), visit(gateway)
    tab.page.goto(f"{tab.url}#turn?id={row['id']}")
    expect(tab.title).to_have_text("Turn of editor")
    tab.page.goto(f"{tab.url}#turn?id=gone")
    expect(tab.title).to_have_text("This cannot be shown")
    allow_failed_loads(tab)


def test_a_batch_shows_its_progress_and_can_be_cancelled(fake, serve, visit):
    gateway = serve(fake.url, engine={"slots": 1}, profiles={"editor": BATCHING})
    fake.replies = [answering("Hi"), held := Held(chunk(reasoning="Hm"))]
    batch = submit(gateway.client(), [chat_line(name) for name in "abcd"])
    assert held.started.wait(20)

    tab = visit(gateway)
    tab.go("Batches")
    expect(tab.page.get_by_role("meter")).to_have_attribute("aria-valuetext", "1 of 4 lines")
    tab.page.get_by_role("button", name="Cancel the batch of editor").click()
    tab.page.get_by_role("button", name="Cancel batch").click()
    expect(tab.column("Latest", "Status")).to_have_text(["cancelled"])
    assert held.hung_up.wait(20)
    assert "operator" in gateway.client().batches.retrieve(batch.id).errors.data[0].message


def test_an_audit_shows_what_early_exit_would_save(recite, serve, visit):
    recital = recite("llama.cpp", think=420, settles=200)
    auditing = {"thinking": {"early_exit": "audit", "break_loops": False}}
    gateway = serve(recital.tap.url, profiles={"editor": auditing})
    found = gateway.row(ask(gateway, text="Solve 6 + 1.").id)["early_exit"]

    tab = visit(gateway)
    tab.go("Thoughts saved")
    shown = ["0", str(found["net_tokens"]), str(found["would_save"]), "0%"]
    expect(figures(tab.card("Early exit"))).to_contain_text(shown)


def test_thoughts_saved_shows_what_the_ledger_counted(fake, stopping, serve, visit, hold):
    reciter = stopping(FakeReciter())
    gateway = serve(
        fake.url,
        profiles=PROFILES | {"books": {}},
        engines={"frail": {"url": reciter.url}},
        models={"r": {"engines": ["frail"], "upstream": "tiny"}},
    )
    reciter.faults = [("reset", 4)]
    ask(gateway, model="r")
    think(gateway, fake, "desk", 50)
    fake.replies.append([chunk(reasoning="Wait, let me check that again.\n")] * 500)
    ask(gateway, "books")
    held, tab = hold(gateway, tokens=7), visit(gateway)
    expect(tab.page.get_by_role("meter")).to_have_attribute("aria-valuenow", "7")
    held.client.close()
    looped = gateway.rows(4)[2]["thinking_tokens"]

    tab.go("Thoughts saved")
    for card, tokens in (("Resume", 4), ("Closing", 20), ("Loop breaking", looped), ("Cancel", 7)):
        expect(figures(tab.card(card))).to_have_text(["1", str(tokens)])
    tab.page.get_by_role("link", name="Turns that looped").click()
    expect(tab.column("Ledger", "User")).to_have_text(["books"])


def tab_to(tab, target):
    for _ in range(30):
        tab.page.keyboard.press("Tab")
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
    tab_to(tab, tab.page.get_by_role("link", name="Requests"))
    keyboard.press("Enter")
    tab_to(tab, tab.rows("Ledger").get_by_role("link"))
    keyboard.press("Enter")
    expect(tab.title).to_have_text("Turn of editor")
    expect(tab.title).to_be_focused()


def test_a_refresh_keeps_focus_on_a_turn_that_changes_place(fake, serve, visit, hold):
    profiles = PROFILES | dict.fromkeys(("editor", "urgent"), {"priority": "interactive"})
    gateway = serve(fake.url, engine={"slots": 1}, profiles=profiles)
    held, tab = hold(gateway), visit(gateway)
    users = tab.column("Turns", "User").get_by_role("link")
    with gateway.open("desk"):
        expect(users).to_have_text(["editor", "desk"])
        with gateway.open("urgent"):
            expect(users).to_have_text(["editor", "desk", "urgent"])
            (button := tab.button("Cancel the turn of urgent")).focus()
            fake.replies.append(Held())
            held.client.close()
            expect(users).to_have_text(["urgent", "desk"])
            expect(button).to_be_focused()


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
    widths = {
        stop: tab.page.evaluate("document.documentElement.scrollWidth") for stop in tour(tab, user)
    }
    assert widths == dict.fromkeys(widths, width)


def luminance(colour):
    channels = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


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
    for stop in tour(tab, HOSTILE):
        expect(tab.page.get_by_role("main"), stop).to_contain_text(HOSTILE)
        assert tab.page.locator("img, main script").count() == 0, stop
    expect(tab.card("Text").locator("pre")).to_contain_text(["<img src=x", HOSTILE, HOSTILE])
