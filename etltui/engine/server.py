"""The engine's life: it recovers, listens, answers, and leaves once nobody needs it."""

import asyncio
import functools
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import duckdb
import msgspec

from etltui.engine.connection import Connection
from etltui.engine.executor import Executor
from etltui.engine.operations import Context, Services, perform
from etltui.engine.taskbook import TaskBook
from etltui.model import wire
from etltui.model.catalog import Effect
from etltui.model.errors import EtlError
from etltui.model.requests import Request, StartRun, StayUp, StopTask, Subscribe
from etltui.warehouse import changes
from etltui.warehouse.failures import explain
from etltui.warehouse.file import Warehouse

_TICK = 0.2
_LINGER = 3.0
_MAX_REQUEST = 64 * 2**20


@functools.cache
def request_type(name: str) -> type[Request[Any]]:
    """Wherever it is defined."""
    kinds: list[type[Request[Any]]] = [Request]
    for kind in kinds:
        if kind.__name__ == name:
            return kind
        kinds += kind.__subclasses__()
    raise LookupError(f"there is no request {name}")


class Server:
    def __init__(self, warehouse: Warehouse, *, stays_up: bool) -> None:
        self._warehouse = warehouse
        self._stays_up = stays_up
        self._connections: set[Connection] = set()
        self._calls: dict[asyncio.Task[None], Connection] = {}
        self.leaving = asyncio.Event()
        tasks = TaskBook(warehouse)
        self._services = Services(warehouse, tasks, Executor(warehouse, tasks, self._publish))

    async def serve(self, ready: Callable[[], None]) -> None:
        loop, workspace = asyncio.get_running_loop(), self._warehouse.workspace
        # Enough threads that slow queries, and edits waiting for the write lock, never hold up other requests.
        loop.set_default_executor(ThreadPoolExecutor(64, "request"))
        self._recover()
        workspace.socket.unlink(missing_ok=True)
        with workspace.socket_address() as address:
            listener = await asyncio.start_unix_server(self._attend, address, limit=_MAX_REQUEST)
        ready()
        ticking = asyncio.create_task(self._tick())
        await self.leaving.wait()
        listener.close()
        workspace.socket.unlink(missing_ok=True)
        while self._services.executor.busy:
            await self._services.executor.stop(None, "Stopped, since the engine was stopped")
            await asyncio.sleep(0.01)
        for connection in list(self._connections):
            connection.close()
        await asyncio.gather(*self._calls)
        ticking.cancel()
        self._services.executor.close()

    def _recover(self) -> None:
        """Finishes task-file edits that a crash cut short. On a full disk the engine starts anyway, to be read."""
        with suppress(duckdb.Error, OSError), self._warehouse.connect() as db:
            changes.write_files(db, self._warehouse.workspace)

    async def _tick(self) -> None:
        needed_at = time.monotonic()
        stamps, looked_at = self._services.tasks.stamps(), needed_at
        while True:
            await asyncio.sleep(_TICK)
            moment = time.monotonic()
            self._services.executor.tick()
            for connection in set(self._calls.values()) - self._connections:
                for db in list(connection.reading):
                    db.stop("The client left")
            if self._connections or self._calls or self._services.executor.busy or self._stays_up:
                needed_at = moment
            if moment - needed_at > _LINGER or not self._warehouse.workspace.lock.exists():
                self.leaving.set()
            if moment - looked_at >= 1 and any(connection.subscribed for connection in self._connections):
                looked_at = moment
                with suppress(OSError):
                    if stamps != (stamps := self._services.tasks.stamps()):
                        self._publish(wire.Changed("tasks"))

    def _publish(self, event: wire.Event) -> None:
        line = wire.encode(event)
        for connection in self._connections:
            if connection.subscribed:
                connection.push(line)

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection(writer)
        self._connections.add(connection)
        try:
            if not self.leaving.is_set():
                connection.push(wire.encode(wire.Greeting(wire.version(), os.getpid(), self._stays_up)))
                while line := await reader.readline():
                    call = asyncio.create_task(self._answer(connection, msgspec.json.decode(line, type=wire.Call)))
                    self._calls[call] = connection
                    call.add_done_callback(self._calls.pop)
        except (ConnectionError, ValueError, asyncio.CancelledError):
            pass
        finally:
            self._connections.discard(connection)
            connection.close()

    async def _answer(self, connection: Connection, call: wire.Call) -> None:
        try:
            if call.name == wire.SHUT_DOWN:
                self.leaving.set()
                return
            try:
                request = msgspec.json.decode(call.body, type=request_type(call.name))
            except (msgspec.ValidationError, LookupError) as error:
                raise EtlError(f"A wrong request: {error}", usage=True) from None
            reply = wire.Reply(call.id, msgspec.Raw(msgspec.json.encode(await self._do(connection, request))))
        except Exception as error:
            reply = wire.Reply(call.id, problem=explain(error))
        await connection.reply(wire.encode(reply))

    async def _do(self, connection: Connection, request: Request[Any]) -> object:
        executor = self._services.executor
        if request.changes and self.leaving.is_set():
            raise EtlError("The engine is stopping, so nothing was changed", "Try again.")
        match request:
            case Subscribe():
                connection.subscribed = True
            case StayUp():
                self._stays_up = True
            case StartRun():
                return await executor.start(request, connection.who)
            case StopTask():
                stopped = await executor.stop(request.task, f"Stopped by {connection.who}")
                if not stopped:
                    await asyncio.to_thread(self._services.tasks.entry, request.task)
                return stopped
            case _:
                answer = await asyncio.to_thread(self._perform, connection, request)
                if isinstance(answer, Effect) and answer.change:
                    for topic in wire.TOPICS:
                        self._publish(wire.Changed(topic))
                return answer
        return None

    def _perform(self, connection: Connection, request: Request[Any]) -> object:
        """A change that was asked for goes through even if its client hangs up. A read does not."""
        with self._warehouse.connect() as db:
            if not request.changes:
                connection.reading.add(db)
            try:
                return perform(Context(self._services, db, connection.who), request)
            finally:
                connection.reading.discard(db)
