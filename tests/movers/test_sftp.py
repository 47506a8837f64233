"""Movers to and from a real sshd."""

import asyncio
import os
import random
import socket
import sys
import threading
from contextlib import closing, contextmanager
from types import SimpleNamespace

import asyncssh

from etltui.client.watch import Watch
from etltui.model import requests as r
from etltui.runs.movers.sftp import Sftp
from tests.movers.moving import failed, held, meanwhile, mover, ok, put
from tests.movers.sshd import Sshd, new_key
from tests.servers import PASSWORD, Relay

ODD = {"a b.csv": "1", "x[1].csv": "", "-rf $(é);'.csv": "3", "deep/er/d.csv": "4"}


def test_files_go_to_a_server_between_servers_and_back_under_their_own_names(site, sshd, tmp_path):
    put(site.root / "out", ODD)
    large = random.Random(1).randbytes(5_000_000)
    os.utime(site.write("out/large.bin", large), (0, 0))
    mover(site, "out/**", sshd.end(tmp_path / "one"))
    trial = ok(site.run("move", simulate=True))
    assert not (tmp_path / "one").exists() and ok(site.run("move")).message == trial.message.replace("would be ", "")
    for path in (tmp_path / "one").rglob("*"):
        os.utime(path, (0, 0))
    put(tmp_path / "one", {".hidden.csv": "no"})
    mover(site, sshd.end(tmp_path / "one/**/*.???", after={"move": "sent"}), sshd.end("/~/two"), "across")
    assert ok(site.run("across")).message == "5 files found: 5 delivered"
    assert site.run("across").message == "Empty directory"
    assert sorted(os.listdir(tmp_path / "one")) == [".hidden.csv", "deep", "sent"]
    mover(site, sshd.end("/~/two/**", after="delete"), "back", "home")
    assert {file.state for file in site.call(r.ListFiles("home")).items} == {"pending"}
    ok(site.run("home"))
    assert (site.root / "back/large.bin").read_bytes() == large
    (site.root / "back/large.bin").unlink()
    assert (held(site.root / "back"), held(sshd.home / "two")) == (ODD, {})


def test_an_unknown_or_changed_host_key_is_refused_and_the_message_says_how_to_trust_it(site, sshd, tmp_path):
    put(site.root / "out", {"a.csv": "1"})
    mover(site, "out", sshd.end(tmp_path / "in", known_hosts="hosts"), retries=3)
    unknown = failed(site.run("move"), "is unknown", "SHA256:")
    assert "Retry" not in site.log(unknown)
    site.write("hosts", sshd.trusting(new_key()))
    failed(site.run("move"), "has changed", "ssh-keygen -R")
    site.write("hosts", sshd.trusting(asyncssh.generate_private_key("ecdsa-sha2-nistp256")))
    failed(site.run("move"), "ssh-keygen -R")
    assert not (tmp_path / "in").exists()
    site.write("hosts", f"# ours\r\nrubbish\r\n{unknown.message.rpartition(': ')[2]}\r\n")
    ok(site.run("move"))


def test_keys_are_found_at_home_or_unlocked_by_reference_and_a_wrong_one_is_named(site, sshd, tmp_path, monkeypatch):
    put(tmp_path / "home/.ssh", {"id_ed25519": sshd.key_file.read_text(), "known_hosts": sshd.known_hosts.read_text()})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    mover(site, sshd.url("/~/nowhere/*.csv"), "in")
    assert site.run("move").message == f"Empty directory: {sshd.url('/~/nowhere')} does not exist"
    site.write("locked", sshd.key.export_private_key(passphrase="open sesame", rounds=1, ignore_few_rounds=True))
    new_key(site.root / "other")
    for key, words in (("locked", "passphrase: ${NAME}"), ("absent", "No such file"), ("other", "refused the login")):
        mover(site, sshd.end("/~", key_file=key), "in")
        failed(site.run("move"), words)
    mover(site, sshd.end("/~/*.none", key_file="locked", passphrase="${PHRASE}", on_empty="ok"), "in")
    failed(site.run("move"), "PHRASE has no value")
    monkeypatch.setenv("PHRASE", "open sesame")
    ok(site.run("move"))
    assert site.call(r.ListFiles("move")).items == []


def test_a_dropped_connection_leaves_no_half_file_and_a_retry_delivers(site, sshd, tmp_path):
    put(site.root / "out", {"a.csv": "x" * 100_000})
    with closing(Relay(SimpleNamespace(port=sshd.port, url=sshd.url("/")), None)) as relay:
        port = int(relay.url.rstrip("/").rpartition(":")[2])
        site.write("hosts", sshd.known_hosts.read_text().replace(str(sshd.port), str(port), 1))
        to = sshd.end(tmp_path / "in", port, known_hosts="hosts")
        for retries in (0, 1):
            mover(site, {"files": "out", "after": "delete"}, to, retries=retries, retry_delay="1ms")
            # The next answer that holds a zero byte, which is soon, is the last.
            with meanwhile(asyncssh.SFTPClientFile, "write", lambda: setattr(relay, "_cut_at", b"\0")):
                run = site.run("move")
            if not retries:
                failed(run, "was lost")
                assert not (tmp_path / "in/a.csv").exists() and held(site.root / "out")
    assert "Retry 1 of 1" in site.log(ok(run)) and held(tmp_path / "in") == {"a.csv": "x" * 100_000}


def test_a_server_that_refuses_a_write_fails_the_file_and_one_without_extensions_serves(site, tmp_path):
    put(site.root / "out", {"a.csv": "1"})
    with Sshd(tmp_path / "full", "-P write") as server:
        mover(site, {"files": "out", "after": "delete"}, server.end("/~"))
        failed(site.run("move"), "out/a.csv: it cannot be copied to sftp://", "Permission denied")
        assert (held(server.home), held(site.root / "out")) == ({}, {"a.csv": "1"})
    with Sshd(tmp_path / "plain", "-P posix-rename,fsync") as server:
        for value in (1, 2):
            mover(site, f"SELECT {value} AS n", server.end("/~/n.csv"))
            ok(site.run("move"))
            assert held(server.home) == {"n.csv": f"n\n{value}\n"}


def test_a_remote_file_that_grows_meanwhile_stays_and_a_folder_is_not_moved_onto_itself(site, sshd, tmp_path):
    put(tmp_path / "out", {"a.csv": "half"})
    mover(site, sshd.end(tmp_path / "out", after="delete"), "in")
    with meanwhile(Sftp, "read", lambda: put(tmp_path / "out", {"a.csv": "half and more"})):
        failed(site.run("move"), "changed while it was being copied")
    mover(site, sshd.end(tmp_path / "out", after="delete"), tmp_path / "out")
    failed(site.run("move"), "one folder under two names")
    assert (held(tmp_path / "out"), held(site.root / "in")) == ({"a.csv": "half and more"}, {})


def test_a_server_that_never_answers_holds_up_no_stop_and_no_timeout(site, sshd):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        origin = sshd.end("/in", silent.getsockname()[1])
        mover(site, origin, "in")
        watch = Watch(site.client)
        run = site.call(r.StartRun("move"))
        with silent.accept()[0]:
            site.call(r.StopTask("move"))
        assert watch.result(run.run).status == "ABORTED"
        mover(site, origin, "in", timeout="100ms")
        failed(site.run("move"), "Timed out")
    mover(site, origin, "in")
    failed(site.run("move"), "Cannot connect", "Connection refused")


class _ByPassword(asyncssh.SSHServer):
    def password_auth_supported(self):
        return True

    def validate_password(self, username, password):
        return password == PASSWORD


@contextmanager
def odd_server(site, root):
    """Takes a password, which sshd does only for the system's users, and lists a name that is a path."""

    class Lister(asyncssh.SFTPServer):
        async def scandir(self, path):
            yield asyncssh.SFTPName(b"../escaped.csv")
            async for name in super().scandir(path):
                yield name

    async def listen():
        files = lambda channel: Lister(channel, os.fsencode(root))  # noqa: E731
        return await asyncssh.listen(
            "127.0.0.1", 0, server_factory=_ByPassword, server_host_keys=[key], sftp_factory=files
        )

    key, loop = new_key(), asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    site.write("hosts", f"[127.0.0.1]:{server.get_port()} {key.export_public_key().decode()}")
    try:
        yield f"sftp://etl:${{SFTP_PASSWORD}}@127.0.0.1:{server.get_port()}"
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
        loop.close()


def test_a_password_stays_secret_and_no_listed_name_leaves_the_destination(site, tmp_path):
    put(
        tmp_path / "served", {"escaped.csv": "0", "out/good.csv": "1", "out/bad\x1b[2J.csv": "2", "out/\udce9.csv": "3"}
    )
    with odd_server(site, tmp_path / "served") as url:
        mover(site, {"url": f"{url}/out/*.csv", "known_hosts": "hosts"}, "box/in")
        refused = failed(site.run("move", variables={"SFTP_PASSWORD": "not the one"}), "refused the login of etl")
        site.write(".env", f'SFTP_PASSWORD="{PASSWORD}"\n')
        run = failed(site.run("move"), "holds a control character")
    assert held(site.root / "box") == {"in/good.csv": "1"}
    said = site.log(refused) + site.log(run)
    assert "3 files found: 1 delivered, 2 failed" in said
    assert not any(secret in said for secret in ("not the one", "p@ss", "p%40ss", "\x1b"))


def test_a_missing_package_is_named(site, monkeypatch):
    monkeypatch.setitem(sys.modules, "asyncssh", None)
    monkeypatch.delitem(sys.modules, "etltui.runs.movers.sftp")
    mover(site, "sftp://etl@127.0.0.1/out", "in")
    failed(site.run("move"), "pip install 'asyncssh[bcrypt]'")
