"""An SSH connection, driven from a run's own thread so that a stop ends any wait."""

import asyncio
import errno
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import asyncssh

from etltui.model.errors import EtlError
from etltui.model.mover import Address
from etltui.runs.movers.place import Unreachable

T = TypeVar("T")

_POLL = 0.05
_CONNECT_TIMEOUT = 20
# With three keepalives unanswered, a server that vanished is noticed in two minutes.
_KEEPALIVE = 30
_ERRNOS = {
    asyncssh.FX_NO_SUCH_FILE: errno.ENOENT,
    asyncssh.FX_NO_SUCH_PATH: errno.ENOENT,
    asyncssh.FX_PERMISSION_DENIED: errno.EACCES,
    asyncssh.FX_OP_UNSUPPORTED: errno.ENOTSUP,
}

logging.getLogger("asyncssh").addHandler(logging.NullHandler())


class _Doorman(asyncssh.SSHClient):
    stranger: asyncssh.SSHKey | None = None

    def validate_host_public_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        """Asked only of a key that known_hosts does not vouch for."""
        self.stranger = key
        return False


class Ssh:
    """It connects when first needed. Neither an agent nor ssh's config file has a say."""

    def __init__(
        self,
        address: Address,
        key_file: str | None,
        passphrase: str | None,
        known_hosts: str,
        check: Callable[[], None],
    ) -> None:
        self._address = address
        self._key_file = key_file
        self._passphrase = passphrase
        self._known_hosts = known_hosts
        self._check = check
        # As known_hosts spells it.
        self._name = address.host if address.port == 22 else f"[{address.host}]:{address.port}"
        self._loop = asyncio.new_event_loop()
        self._connection: asyncssh.SSHClientConnection | None = None
        self._sftp: asyncssh.SFTPClient | None = None

    def call(self, work: Callable[[asyncssh.SFTPClient], Awaitable[T]]) -> T:
        self._sftp = self._sftp or self._wait(self._connect())
        try:
            return self._wait(work(self._sftp))
        except (asyncssh.Error, OSError) as error:
            lost = isinstance(error, asyncssh.SFTPConnectionLost | asyncssh.SFTPNoConnection)
            if isinstance(error, asyncssh.SFTPError) and not lost:
                raise OSError(_ERRNOS.get(error.code), f'the server says "{error.reason}"') from None
            raise Unreachable(f"The connection to {self._name} was lost: {_cause(error)}", transient=True) from None

    def briefly(self, work: Callable[[asyncssh.SFTPClient], Awaitable[object]]) -> None:
        """For tidying up, also after a stop. It may come to nothing."""
        if self._sftp:
            with suppress(asyncssh.Error, OSError):
                self._loop.run_until_complete(asyncio.wait_for(work(self._sftp), 0.3))

    def close(self) -> None:
        if self._connection:
            self._connection.abort()
        self._loop.run_until_complete(_cancel_others())
        self._loop.close()

    def _wait(self, work: Awaitable[T]) -> T:
        future = asyncio.ensure_future(work, loop=self._loop)
        try:
            while not self._loop.run_until_complete(asyncio.wait([future], timeout=_POLL))[0]:
                self._check()
        finally:
            future.cancel()
        return future.result()

    async def _connect(self) -> asyncssh.SFTPClient:
        address, doorman, known = self._address, _Doorman(), self._read_known_hosts()
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT):
                self._connection = await asyncssh.connect(
                    address.host,
                    address.port,
                    username=address.user,
                    password=address.password,
                    known_hosts=known,
                    client_factory=lambda: doorman,
                    keepalive_interval=_KEEPALIVE,
                    config=None,
                    agent_path=None,
                    gss_host=None,
                    x509_trusted_certs=None,
                    **self._keys(),
                )
                return await self._connection.start_sftp_client(path_errors="surrogateescape")
        except asyncssh.PermissionDenied:
            fix = "Check the user's name, and the password or key_file."
            raise Unreachable(f"{self._name} refused the login of {address.user}", fix) from None
        except (asyncssh.Error, OSError) as error:
            if key := doorman.stranger:
                raise self._distrust(key, known) from None
            if isinstance(error, asyncssh.KeyExchangeFailed) and "host key" in error.reason:
                what = f"{self._name} has no host key of the kind that {self._known_hosts} holds for it"
                raise Unreachable(what, f"If its keys were really changed, {self._forget()} and run again.") from None
            passing = isinstance(error, OSError | asyncssh.ConnectionLost)
            raise Unreachable(f"Cannot connect to {self._name}: {_cause(error)}", transient=passing) from None

    def _keys(self) -> dict[str, Any]:
        if not self._key_file:
            usual = {"passphrase": self._passphrase, "ignore_encrypted": True}
            return {"client_keys": None} if self._address.password else usual
        try:
            return {"client_keys": asyncssh.load_keypairs([self._key_file], self._passphrase)}
        except (OSError, ValueError) as error:
            fix = "It must be a private key. If it has a passphrase, add: passphrase: ${NAME}"
            raise Unreachable(f"The key_file {self._key_file} cannot be used: {_cause(error)}", fix) from None

    def _read_known_hosts(self) -> asyncssh.SSHKnownHosts:
        known = asyncssh.SSHKnownHosts()
        try:
            lines = Path(self._known_hosts).read_text("utf-8-sig", "replace").splitlines()
        except FileNotFoundError:
            lines = []
        except OSError as error:
            raise Unreachable(f"{self._known_hosts} cannot be read: {_cause(error)}") from None
        for line in lines:
            # As ssh does, it passes over a line that it cannot read.
            with suppress(ValueError):
                known.load(line)
        return known

    def _forget(self) -> str:
        return f"remove the old one (ssh-keygen -R '{self._name}' -f '{self._known_hosts}')"

    def _distrust(self, key: asyncssh.SSHKey, known: asyncssh.SSHKnownHosts) -> EtlError:
        ask = f"Ask the server's owner whether its fingerprint is {key.get_fingerprint()}. If so,"
        line = " ".join([self._name, *key.export_public_key().decode().split()[:2]])
        add = f"add this line to {self._known_hosts}: {line}"
        if any(known.match(self._address.host, "", None if self._address.port == 22 else self._address.port)):
            what = f"The host key of {self._name} has changed, so another machine may be posing as it"
            return Unreachable(what, f"{ask} {self._forget()} and {add}")
        return Unreachable(f"The host key of {self._name} is unknown", f"{ask} {add}")


async def _cancel_others() -> None:
    # The first turn lets an aborted connection close its socket.
    await asyncio.sleep(0)
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.gather(*others, return_exceptions=True), 0.2)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno) if error.errno > 0 else str(error.strerror)
    return str(error) or "no answer"
