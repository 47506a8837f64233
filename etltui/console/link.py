"""The console's line to the engine. It mends itself."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from etltui.client.client import Client
from etltui.model import wire
from etltui.model.errors import EtlError
from etltui.model.requests import Request

T = TypeVar("T")

# After `etltui engine stop`, another program gets this long to open the warehouse before a console starts a new engine.
_PAUSE = 2.0


class Link:
    def __init__(self, client: Client) -> None:
        self.client = client
        # Why there is no engine, while there is none.
        self.trouble: str | None = None
        self._events: asyncio.Queue[wire.Event | None] = asyncio.Queue()

    async def call(self, request: Request[T]) -> T:
        if self.trouble:
            raise EtlError(self.trouble)
        return await asyncio.wrap_future(self.client.submit(request))

    async def listen(self) -> None:
        loop = asyncio.get_running_loop()

        def hand_over(event: wire.Event | None) -> None:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(self._events.put_nowait, event)

        await asyncio.to_thread(self.client.listen, hand_over)

    async def relay(self, deliver: Callable[[wire.Event], None], tell_state: Callable[[], None]) -> None:
        """For ever. After a new connection everything is out of date."""
        while True:
            if event := await self._events.get():
                deliver(event)
                continue
            self.trouble = "The engine has stopped. Starting it again..."
            while self.trouble:
                tell_state()
                await asyncio.sleep(_PAUSE)
                try:
                    self.client = await asyncio.to_thread(
                        Client, self.client.workspace, read_only=self.client.read_only
                    )
                    await self.listen()
                    self.trouble = None
                except EtlError as error:
                    self.trouble = str(error)
            tell_state()
            for topic in wire.TOPICS:
                deliver(wire.Changed(topic))
