"""What the dashboard does when it is asked to change something, and when that goes wrong."""

import pytest
from batches import BATCHING, chat_line, submit
from dashboard import (
    PROFILES,
    allow_failed_loads,
    frozen,
)
from fakes import Held, answering, chunk, read_until
from playwright.sync_api import expect

pytest_plugins = ["dashboard_fixtures"]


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
    tab.button("Drain").click()
    expect(state).to_have_text("draining")
    held.client.close()
    expect(state).to_have_text("drained")

    with gateway.open("desk") as client:
        expect(tab.column("Turns", "State")).to_contain_text(["waiting"])
        tab.button("Resume gpu").click()
        tab.button("Resume").click()
        assert read_until(client, b"\r\n").startswith(b"HTTP/1.1 200")
    expect(state).to_have_text("up")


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


def test_a_double_click_or_a_second_enter_does_not_undo_a_drain(gateway, visit):
    tab = visit(gateway)
    changes = []
    tab.page.on("request", lambda it: it.method == "POST" and changes.append(it.url))
    tab.button("Drain gpu").dblclick()
    expect(tab.dialog).to_have_count(1)
    tab.button("Drain").press("Enter")
    expect(resume := tab.button("Resume gpu")).to_be_focused()

    resume.dispatch_event("click", {"detail": 2})
    expect(tab.dialog).to_have_count(0)
    for _ in range(2):
        tab.page.keyboard.press("Enter")
    tab.go("Users")
    assert changes == [f"{tab.url}api/engines/gpu/drain"]


def test_a_dialog_shows_progress_and_its_failure_outlives_it(gateway, visit, hold):
    held, tab = hold(gateway), visit(gateway)
    tab.button("Cancel the turn of editor").click()
    held.client.close()
    gateway.rows(1)
    with frozen(gateway):
        tab.button("Cancel turn").click()
        expect(tab.button("Working…")).to_have_attribute("aria-busy", "true")
        tab.button("Close").click()
        expect(tab.dialog).to_have_count(0)
    expect(tab.dialog).to_contain_text("Cancel turn: that did not work")
    expect(tab.dialog).to_contain_text("just ended")
    allow_failed_loads(tab)


@pytest.mark.parametrize("fault", ["timeout", "proxy"])
def test_a_change_that_gets_no_reply_is_not_called_a_failure(gateway, visit, fault):
    tab, calls = visit(gateway), []
    tab.page.route("**/drain", lambda route: calls.append(route))
    tab.button("Drain gpu").click()
    with tab.page.expect_request("**/drain"):
        tab.button("Drain").click()
    tab.button("Close").click()
    [call] = calls
    call.abort("timedout") if fault == "timeout" else call.fulfill(status=504, body="Timeout")
    expect(tab.dialog).to_contain_text("Drain: the result is unknown")
    expect(tab.dialog).to_contain_text("It may have been done")
    allow_failed_loads(tab)


def test_the_cancel_dialog_tells_a_users_turns_apart(fake, serve, visit, hold):
    gateway = serve(fake.url, profiles=PROFILES)
    first, second, tab = hold(gateway, tokens=11), hold(gateway, tokens=22), visit(gateway)
    tab.rows("Turns").filter(has_text="22 tokens").get_by_role("button").click()
    [turn] = [it for it in gateway.get("/api/now")["turns"] if it["thinking_tokens"] == 22]
    for fact in (turn["id"], "Thought22 tokens", "Arrived", "on gpu", "/v1/chat/completions"):
        expect(tab.dialog).to_contain_text(fact)
    tab.button("Cancel turn").click()
    assert second.hung_up.wait(20) and not first.hung_up.is_set()
