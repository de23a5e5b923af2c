"""A PostgreSQL server of one's own, on loopback, for the tests and the benchmark."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from ports import free_port

# It refuses to run as root.
USER = "nobody" if os.geteuid() == 0 else None


def find_programs() -> Path | None:
    debians = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")))
    found = debians[-1] if debians else shutil.which("initdb")
    return Path(found).parent if found else None


class Postgres:
    def __init__(self, programs: Path) -> None:
        self.programs, self.databases = programs, 0
        self.folder = Path(tempfile.mkdtemp(prefix="tazuna-postgres-"))
        if USER:
            shutil.chown(self.folder, USER)
        self.port = free_port()
        self.run("initdb", "-D", "data", "-U", "tazuna", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()

    def run(self, program: str, *arguments: str) -> str:
        command = [str(self.programs / program), *arguments]
        return subprocess.check_output(command, cwd=self.folder, user=USER, text=True)

    def start(self) -> None:
        options = f"-h 127.0.0.1 -p {self.port} -k ''"
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def halt(self, mode: str = "fast") -> None:
        self.run("pg_ctl", "stop", "-D", "data", "-m", mode)

    def freeze(self, frozen: bool) -> None:
        pid = int((self.folder / "data/postmaster.pid").read_text().split()[0])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        for it in (pid, *map(int, children)):
            os.kill(it, signal.SIGSTOP if frozen else signal.SIGCONT)

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://tazuna:hunter2@127.0.0.1:{self.port}/{database}"

    def new_database(self) -> str:
        self.databases += 1
        self.run("psql", "-c", f"CREATE DATABASE d{self.databases}", self.url())
        return self.url(f"d{self.databases}")

    def stop(self) -> None:
        self.halt("immediate")
        shutil.rmtree(self.folder)
