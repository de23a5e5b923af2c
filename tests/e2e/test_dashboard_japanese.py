"""The dashboard in Japanese, and its table of strings."""

import json
import re

import pytest
import yaml
from batches import BATCHING, chat_line, submit
from dashboard import PROFILES, allow_failed_loads, create_key, think
from playwright.sync_api import expect
from processes import ADMIN_KEY, ROOT
from replies import LOOKUP, ask

pytest_plugins = ["dashboard_fixtures"]

SCRIPTS = ROOT / "src/app/admin/dashboard"
STRING = r'"(?:[^"\\\n]|\\.)*"'


def source_of(*files):
    """With each string that is written in pieces made whole."""
    return re.sub(r'" *\+?\n *"', "", "".join(file.read_text() for file in files))


def entries(table):
    source = (SCRIPTS / "japanese.js").read_text()
    body = re.search(rf"const {table} = (\{{.*?\n\}});", source, re.S)[1]
    return [tuple(map(json.loads, it)) for it in re.findall(rf"({STRING}):\s+({STRING})", body)]


def test_the_table_has_every_text_of_the_page_and_no_other():
    source = source_of(*(file for file in SCRIPTS.glob("*.js") if file.name != "language.js"))
    calls = re.findall(rf"\b(?:t|prose)\(({STRING}(?=[,)]))?", source)
    assert all(calls), "a text must be written out where it is translated"
    assert sorted(set(map(json.loads, calls))) == sorted(text for text, _ in entries("JAPANESE"))


@pytest.mark.parametrize("table", ["JAPANESE", "JAPANESE_FOR_GATEWAY"])
def test_a_translation_keeps_the_values_and_code_of_its_text(table):
    def kept(text):
        return sorted(re.findall(r"\{\w+\}|`.+?`", text))

    assert [it for it in entries(table) if kept(it[0]) != kept(it[1]) or it[0] == it[1]] == []


def test_the_gateway_still_writes_each_phrase_that_the_table_has():
    source = source_of(*(ROOT / "src").rglob("*.[ch]pp"))
    phrases = [text for text, _ in entries("JAPANESE_FOR_GATEWAY")]
    pieces = [piece.strip() for text in phrases for piece in re.split(r"\{\w+\}", text)]
    assert [piece for piece in pieces if piece not in source] == []


def codes_in(schema):
    if isinstance(schema, dict):
        yield from filter(None, schema.get("enum", []))
        for part in schema.values():
            yield from codes_in(part)


def test_every_code_of_the_api_has_its_words():
    schemas = yaml.safe_load((ROOT / "docs/admin-api.yaml").read_text())["components"]["schemas"]
    errors = re.search(
        r"enum class ErrorCode.*?\}", source_of(*ROOT.glob("src/**/error.hpp")), re.S
    )
    codes = {*codes_in(schemas), *re.findall(r"^  (\w+),", errors[0], re.M)}
    worded = re.findall(r"(\w+): \[?t\(", source_of(*SCRIPTS.glob("*.js")))
    phrases = [text for text, _ in entries("JAPANESE_FOR_GATEWAY")]
    assert codes - {*worded, *phrases} == {"intent"}  # The timeline has a sentence for it.


@pytest.mark.parametrize(("locale", "title"), [("ja-JP", "サインイン"), ("fr-FR", "Sign in")])
def test_the_language_is_the_browsers(gateway, visit, locale, title):
    expect(visit(gateway, key=None, locale=locale).title).to_have_text(title)


def test_the_switch_keeps_the_view_and_is_remembered(gateway, visit):
    tab = visit(gateway)
    tab.go("Batches")
    tab.button("日本語").click()
    expect(tab.title).to_have_text("バッチ")
    expect(tab.page.locator("html")).to_have_attribute("lang", "ja")
    tab.button("サインアウト").click()
    tab.page.reload()
    expect(tab.title).to_have_text("サインイン")
    tab.button("English").click()
    expect(tab.title).to_have_text("Sign in")


def english_in(tab):
    """The words that are seen or read aloud, less code, ids and keys of the configuration."""
    text = tab.page.evaluate("""() => {
        const body = document.body.cloneNode(true);
        for (const it of body.querySelectorAll("script, code, [lang=en]")) it.remove();
        return [...body.querySelectorAll("*")].flatMap((it) => [
            it.ariaLabel, it.ariaValueText, it.placeholder,
            ...[...it.childNodes].map((node) => node.nodeValue),
        ]).join(" ");
    }""")
    words = re.findall(r"[\w./-]{2,}", text, re.ASCII)
    return {word for word in words if word.isalpha()}


def test_no_view_or_dialog_is_left_in_english_or_grows_too_wide(fake, serve, visit, hold):
    profiles = PROFILES | {"editor": BATCHING | {"thinking": {"early_exit": "audit"}}}
    gateway = serve(fake.url, engine={"slots": 1}, profiles=profiles)
    ids = [think(gateway, fake, user, 50) for user in ("desk", "desk", "editor", "editor")]
    ids.append(ask(gateway, tools=[LOOKUP], max_tokens=99, reasoning_effort="low").id)
    gateway.post(model="m2")
    gateway.rows(len(ids) + 1)
    hold(gateway)
    submit(gateway.client(), [chat_line("a")])
    tab = visit(gateway, viewport={"width": 320, "height": 640})
    create_key(tab, "desk")
    tab.button("日本語").click()
    expect(tab.title).to_have_text("キー")

    found = set()
    views = {"now": "現在", "users": "ユーザー", "users?user=desk": "desk", "batches": "バッチ"}
    views |= {"requests": "リクエスト", "saved": "思考の節約", "keys": "キー"}
    for address, title in views.items():
        tab.page.goto(f"{tab.url}#{address}")
        expect(tab.title).to_have_text(title)
        found |= english_in(tab)
        assert tab.overflow == 0, address
        for button in tab.page.locator("main button:not(:has-text('CSV'))").all():
            button.click()
            expect(tab.dialog).to_be_visible()
            found |= english_in(tab)
            tab.dialog.get_by_role("button").first.click()
    for turn in ids:
        tab.page.goto(f"{tab.url}#turn?id={turn}")
        expect(tab.card("詳細")).to_contain_text(turn)
        found |= english_in(tab)

    names = {"Tazuna", "gpu", "openai", "editor", "desk", "low", "UTC", "ID", "CSV", "max", "min"}
    assert found <= names


def test_an_engines_trouble_is_told_in_japanese(fake, serve, visit):
    fake.serve = lambda call: call.send_json(503, {})
    tab = visit(serve(fake.url))
    tab.button("日本語").click()
    expect(tab.card("gpu")).to_contain_text("エンジン gpu がエラーを返しています（ステータス 503。")


def test_free_text_stays_as_it_is_and_a_known_refusal_is_japanese(gateway, visit):
    refusal = gateway.post(model="chat")
    [row] = gateway.rows(1)
    tab = visit(gateway, key=None, locale="ja-JP")
    tab.page.get_by_label("管理キー").fill(ADMIN_KEY)
    tab.page.keyboard.press("Enter")
    expect(tab.title).to_have_text("現在")
    tab.page.goto(f"{tab.url}#turn?id={row['id']}")
    expect(tab.card("エラー")).to_contain_text("モデルが存在しないか、利用権限がない")
    expect(tab.card("エラー")).to_contain_text(json.loads(refusal.text)["error"]["message"])
    tab.page.goto(f"{tab.url}#turn?id=gone")
    expect(tab.page.get_by_role("main")).to_contain_text("この ID で終了したターンはありません")
    allow_failed_loads(tab)
