"""A real OpenSSH server on loopback, which serves SFTP to the user who runs the tests."""

import getpass
import os
import socket
import subprocess

import asyncssh
import pytest

from tests.servers import free_port
from tests.site import until

SSHD = "/usr/sbin/sshd"


class Sshd:
    """Its keys and settings are all in `folder`. The sftp-server takes `options`, such as requests to refuse."""

    def __init__(self, folder, options=""):
        if not os.path.exists(SSHD):
            why = f"{SSHD} is missing; install openssh-server"
            pytest.fail(why) if os.environ.get("CI") else pytest.skip(why)
        if os.geteuid() == 0:
            # Under root it insists on this empty folder, which Debian makes only when it starts the service.
            os.makedirs("/run/sshd", 0o755, exist_ok=True)
        self.folder, self.port = folder, free_port()
        self.key_file, self.known_hosts, self.home = folder / "key", folder / "known_hosts", folder / "home"
        self.home.mkdir(parents=True)
        self.key, host_key = new_key(self.key_file), new_key(folder / "host_key")
        self.key.write_public_key(folder / "authorized_keys")
        self.known_hosts.write_text(self.trusting(host_key))
        settings = [
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {folder}/host_key",
            f"AuthorizedKeysFile {folder}/authorized_keys",
            f"Subsystem sftp internal-sftp -d {self.home} {options}",
            *("PidFile none", "StrictModes no", "UsePAM no", "DisableForwarding yes", "PermitUserRC no"),
            *("PasswordAuthentication no", "KbdInteractiveAuthentication no"),
        ]
        (folder / "config").write_text("\n".join(settings))

    def __enter__(self):
        self._process = subprocess.Popen([SSHD, "-D", "-f", self.folder / "config", "-E", self.folder / "log"])
        until(self._listens)
        return self

    def __exit__(self, *error):
        self._process.terminate()
        self._process.wait()

    def _listens(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def trusting(self, key):
        return f"[127.0.0.1]:{self.port} {key.export_public_key().decode()}"

    def url(self, path, port=None):
        return f"sftp://{getpass.getuser()}@127.0.0.1:{port or self.port}{path}"

    def end(self, path, port=None, **keys):
        """A task's `from` or `to`."""
        return {"url": self.url(path, port), "key_file": self.key_file, "known_hosts": self.known_hosts} | keys


def new_key(path=None):
    key = asyncssh.generate_private_key("ssh-ed25519")
    if path:
        path.touch(0o600)
        key.write_private_key(path)
    return key
