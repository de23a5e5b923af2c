"""Stores as each release wrote them, kept as SQL in tests/io/store/released/.

To add those of a new release, with its program built:

    TAZUNA_BINARY=... PYTHONPATH=bench python tests/e2e/released_stores.py version-2
"""

import contextlib
import re
import sqlite3
import sys
import tempfile
from pathlib import Path

from fakes import FakeEngine, Held, answering, chunk
from postgres import Postgres, find_programs
from processes import ROOT, Gateway, eventually

RELEASED = ROOT / "tests/io/store/released"
SESSION = {"X-Session-Id": "kept"}
SETTINGS = {
    "ledger": {"keep": "3650d", "text": True},
    "drain_time": "1ms",
    "profiles": {"editor": {"session": {"keep_history": True}, "thinking": {"min": 1}}},
}
UNFINISHED = [{"role": "user", "content": "A long question"}]


def fill(folder, store):
    """Leaves a key, two ledger rows, a session, learning and a transcript. Returns the key."""
    engine = FakeEngine()
    gateway = Gateway(folder, engine.url, store=store, **SETTINGS)
    key = gateway.command("key", "create", "ann", "--profile", "editor").stdout.strip()
    engine.replies = [answering("Kyoto", "An old thought"), held := Held(chunk(reasoning="Half"))]
    assert gateway.post(headers=SESSION).status == 200
    with gateway.open(messages=UNFINISHED):
        eventually(lambda: any(it["thinking_tokens"] for it in gateway.get("/api/now")["turns"]))
        assert gateway.stop() == 0 and held.hung_up.wait(10)
    engine.stop()
    return key


def dump_sqlite(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        pragmas = [
            f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("application_id", "user_version")
        ]
        return "\n".join([*pragmas, *database.iterdump()])


def dump_postgres(server, url):
    dump = server.run("pg_dump", "--inserts", "--no-owner", url)
    return "\n".join(
        line for line in dump.splitlines() if re.match(r"(?!--|\\|SET |SELECT ).", line)
    )


def restore(dump, folder, server):
    """Makes a store of the dump. Returns its place, and the key that is in it."""
    sql = dump.read_text()
    for table in ("memories", "transcripts"):  # so that the test does not depend on the date
        sql += f"\nUPDATE {table} SET expires_unix_ms = {2**52};"
    if dump.name.endswith(".sqlite.sql"):
        place = str(folder / "released.db")
        with contextlib.closing(sqlite3.connect(place)) as database:
            database.executescript(sql)
    else:
        place = server.new_database()
        server.run("psql", "--set", "ON_ERROR_STOP=1", "--command", sql, place)
    return place, re.search(r"tz-\w+", sql)[0]


def main(version):
    def save(kind, key, sql):
        heading = f"-- Written by released_stores.py. The test key in it is {key}"
        (RELEASED / f"{version}.{kind}.sql").write_text(f"{heading}\n{sql}\n")

    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "released.db"
        save("sqlite", fill(Path(name), str(path)), dump_sqlite(path))
        server = Postgres(find_programs())
        try:
            url = server.new_database()
            save("postgres", fill(Path(name), url), dump_postgres(server, url))
        finally:
            server.stop()


if __name__ == "__main__":
    main(sys.argv[1])
