"""The portable archive, on this machine and in bare systems that have none of its libraries."""

import http.client
import json
import os
import re
import shutil
import ssl
import subprocess
from pathlib import Path

import processes
import pytest
from fakes import FakeEngine
from postgres import USER
from processes import QUESTION, ROOT, bearer

BARE_ROOTS = [Path(it) for it in os.environ.get("TAZUNA_BARE_ROOTS", "").split(":") if it]
AUTHORITIES = {
    "debian": "etc/ssl/certs/ca-certificates.crt",
    "red-hat": "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
}
# A host in FIPS mode has settings like these. With them, the bundled OpenSSL would find no cipher.
FOREIGN_OPENSSL_SETTINGS = """\
openssl_conf = init
[init]
alg_section = algorithms
[algorithms]
default_properties = fips=yes
"""

needs_bare_systems = pytest.mark.skipif(
    not BARE_ROOTS or os.geteuid() != 0, reason="run scripts/test --portable as root"
)


def run(*command, **options):
    subprocess.run(command, check=True, **options)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """TAZUNA_ARCHIVE can name one that was built elsewhere."""
    if "TAZUNA_ARCHIVE" in os.environ:
        return Path(os.environ["TAZUNA_ARCHIVE"])
    folder = tmp_path_factory.mktemp("archive")
    run(ROOT / "scripts/package", "--portable", folder, umask=0o077)
    (file,) = folder.glob("tazuna-*-linux-*.tar.gz")
    return file


@pytest.fixture(scope="module")
def unpacked(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked") / "any folder"
    folder.mkdir()
    run("tar", "--extract", "--same-permissions", "--file", archive, "--directory", folder)
    return folder / "tazuna"


def test_it_serves_through_a_link_with_only_its_own_libraries(
    unpacked, fake, serve, tmp_path, monkeypatch
):
    (link := tmp_path / "link").symlink_to(unpacked / "bin/tazuna")
    monkeypatch.setattr(processes, "TAZUNA", link)
    shutil.copy(unpacked / "lib/tazuna/libz.so.1", tmp_path)
    gateway = serve(fake.url, env={"LD_PRELOAD": "libutil.so.1", "LD_LIBRARY_PATH": str(tmp_path)})

    assert gateway.post().status == 200
    mapped = {Path(it) for it in re.findall(r" (/.*\.so[.\d]*)$", gateway.proc("maps"), re.M)}
    assert {it.parent for it in mapped} == {unpacked / "lib/tazuna"}
    assert gateway.proc("comm") == "tazuna\n"
    assert gateway.reload()


def test_anyone_can_read_the_unit_the_examples_and_the_licences(unpacked):
    assert {it.stat().st_mode & 0o777 for it in unpacked.rglob("*")} == {0o644, 0o755}
    for file in ("lib/systemd/system/tazuna.service", "share/doc/tazuna/tazuna.example.yaml"):
        assert (unpacked / file).is_file()
    licences = unpacked / "share/doc/tazuna/licences"
    listed = set(re.findall(r"^(\S+) +\S+=\S+$", (licences / "SOURCES").read_text(), re.M))
    assert listed >= {"libc6", "libpq5", "libprotozero-dev", "libjs-chart.js"}
    assert listed == {it.name for it in licences.iterdir()} - {"SOURCES", "common-licenses"}


@pytest.fixture(params=BARE_ROOTS or [Path("none")], ids=lambda it: it.name)
def bare(request, archive, tmp_path, monkeypatch):
    """A copy of a bare system with the archive in /opt. It becomes the current folder, so that a
    relative path means the same inside and outside."""
    root = tmp_path / "root"
    run("cp", "--archive", request.param, root)
    run("tar", "-xf", archive, "-C", root / "opt")
    (root / "usr/local/bin/tazuna").symlink_to("/opt/tazuna/bin/tazuna")
    (root / "etc/hosts").write_text("127.0.0.1 engine.test database.test\n")
    (root / "usr/lib/ssl").mkdir(exist_ok=True)
    (root / "usr/lib/ssl/openssl.cnf").write_text(FOREIGN_OPENSSL_SETTINGS)
    monkeypatch.chdir(root)
    monkeypatch.setattr(processes, "TAZUNA", "/usr/local/bin/tazuna")
    yield root
    shutil.rmtree(root)


def as_stranger_in(root):
    """The start of a command that runs there with no variables, under an id that has no account."""
    return ("env", "--ignore-environment", shutil.which("chroot"), "--userspec=4321:4321", root)


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """One file with a key and its certificate, for all three servers."""
    file = tmp_path_factory.mktemp("tls") / "both.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -keyout - -addext"
    names = "subjectAltName=IP:127.0.0.1,DNS:engine.test,DNS:database.test"
    file.write_bytes(subprocess.check_output([*command.split(), names], stderr=subprocess.DEVNULL))
    return file


@pytest.fixture
def engine_url(pem, stopping):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    return f"https://engine.test:{stopping(FakeEngine(tls=tls)).port}"


@pytest.fixture
def database(postgres, pem):
    """The address of a new database, on a server that speaks TLS."""
    for name in ("server.crt", "server.key"):
        run("install", "--mode=600", f"--owner={USER}", pem, postgres.folder / "data" / name)
    postgres.run("psql", "-c", "ALTER SYSTEM SET ssl = on", postgres.url())
    postgres.halt()
    postgres.start()
    return postgres.new_database()


@needs_bare_systems
@pytest.mark.parametrize("layout", AUTHORITIES)
def test_a_bare_system_serves_with_tls_and_postgresql(
    bare, layout, engine_url, database, postgres, pem, stopping
):
    for place in (AUTHORITIES[layout], "both.pem"):
        run("install", "-D", "--mode=644", pem, place)
    store = database.replace("127.0.0.1", "database.test")
    gateway = stopping(
        processes.Gateway(
            Path(),
            engine_url,
            launcher=as_stranger_in(bare),
            tls={"cert": "both.pem", "key": "both.pem"},
            store=f"{store}?sslmode=verify-full&sslrootcert=/both.pem",
            timezone="Asia/Tokyo",
        )
    )

    trust = ssl.create_default_context(cafile=pem)
    client = http.client.HTTPSConnection("127.0.0.1", gateway.port, context=trust, timeout=30)
    body = json.dumps({"model": "m", "messages": QUESTION})
    client.request("POST", "/v1/chat/completions", body, bearer("editor-key"))
    assert json.load(client.getresponse())["choices"][0]["message"]["content"] == "Hi"
    client.close()
    assert gateway.stop() == 0
    assert postgres.run("psql", "-Atc", "SELECT count(*) FROM ledger", database) == "1\n"


@needs_bare_systems
def test_a_bare_system_trusts_no_engine_without_an_authority(bare, engine_url, stopping):
    launcher = as_stranger_in(bare)
    gateway = stopping(
        processes.Gateway(Path(), engine_url, launcher=launcher, store="/tmp/tazuna.db")
    )
    gateway.logged("certificate verify failed")


@needs_bare_systems
def test_a_bare_system_is_prepared_for_the_service(bare):
    inside = ("chroot", bare)
    prepare = (*inside, "/opt/tazuna/share/tazuna/prepare-service")
    run(*prepare, umask=0o077)
    (bare / "etc/tazuna/tazuna.env").write_text(keys := "TAZUNA_ADMIN_KEY=a\nVLLM_API_KEY=b\n")
    run(*prepare)

    assert (bare / "etc/tazuna/tazuna.env").read_text() == keys
    assert "=/opt/tazuna/share/tazuna/" in (bare / "etc/tazuna/tazuna.yaml").read_text()
    create = (
        "key",
        "create",
        "laptop",
        "--profile",
        "editor",
        "--config",
        "/etc/tazuna/tazuna.yaml",
    )
    run("chroot", "--userspec=tazuna", bare, "/usr/local/bin/tazuna", *create)
    assert (bare / "var/lib/tazuna/tazuna.db").is_file()
