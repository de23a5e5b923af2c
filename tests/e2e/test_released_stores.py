"""What a release stored opens whole in today's program."""

import json

import pytest
from fakes import answering
from processes import bearer, eventually, fetch
from released_stores import RELEASED, SESSION, SETTINGS, UNFINISHED, restore
from replies import ask


@pytest.mark.parametrize("dump", sorted(RELEASED.glob("*.sql")), ids=lambda path: path.stem)
def test_its_keys_rows_sessions_learning_and_transcripts_are_there(
    dump, fake, postgres, serve, tmp_path
):
    store, key = restore(dump, tmp_path, postgres)
    gateway = serve(fake.url, store=store, **SETTINGS)

    def stats():
        return json.loads(gateway.command("stats", "--since", "3650d", "--json").stdout)[0]

    assert fetch(gateway.port, "/v1/models", headers=bearer(key)).status == 200

    interrupted, answered = json.loads(gateway.command("requests", "--json").stdout)
    assert (interrupted["error"], interrupted["thought_end"]) == ("shutting_down", "unfinished")
    assert (answered["status"], answered["thinking_tokens"]) == ("ok", 14)
    assert gateway.get(f"/api/requests/{answered['id']}/text")["answer"] == "Kyoto"
    before = stats()
    assert (before["requests"], before["thinking_tokens"], before["generated_tokens"]) == (
        2,
        15,
        20,
    )

    fake.replies = [answering("Nara", "Hm")]
    reply = ask(gateway, text="And before that?", extra_headers=SESSION)
    assert all(it in json.dumps(fake.bodies[0]) for it in ("Kyoto", "An old thought"))
    assert "learned from 2 of the user's thoughts" in gateway.row(reply.id)["thinking_reason"]

    assert '"reasoning":"Half"' in gateway.post(messages=UNFINISHED).text
    eventually(lambda: stats()["generated_tokens"] == 20 + 6 + 1)
