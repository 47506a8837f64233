"""Follows one run to its end."""

import queue
from collections.abc import Iterator

from etltui.client.client import Client
from etltui.model import wire
from etltui.model.requests import GetRun, ReadLog
from etltui.model.runs import LogLine, Run

_BEAT = 0.5


class Watch:
    """Make it before starting the run, so that no event is missed."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._events: queue.SimpleQueue[wire.Event | None] = queue.SimpleQueue()
        client.listen(self._events.put)
        self._latest: dict[int, wire.RunChanged] = {}
        self.lines_seen = 0

    def follow(self, number: int) -> Iterator[Run | LogLine]:
        """Gives its log lines from `lines_seen` on, and the run whenever it changes. The last item is the ended run."""
        while event := self._next(number):
            if isinstance(event, wire.Logged) and event.run == number:
                yield from self._unseen(event.start, event.lines)
            elif isinstance(event, wire.RunChanged) and event.run.run == number:
                yield event.run
                if not event.run.active:
                    return
        # The engine died or cut us off. Whichever engine answers now knows what became of the run.
        with Client(self.client.workspace) as client:
            watch = Watch(client)
            run = client.call(GetRun(number))
            yield from self._unseen(0, client.call(ReadLog(number)))
            watch.lines_seen = self.lines_seen
            yield from watch.follow(number) if run.active else [run]

    def _next(self, number: int) -> wire.Event | None:
        """While a long statement sends nothing, it repeats the run's state, so that a clock on screen keeps going."""
        try:
            event = self._events.get(timeout=_BEAT if number in self._latest else None)
        except queue.Empty:
            return self._latest[number]
        if isinstance(event, wire.RunChanged) and event.run.run == number:
            self._latest[number] = event
        return event

    def _unseen(self, start: int, lines: list[LogLine]) -> list[LogLine]:
        unseen = lines[max(self.lines_seen - start, 0) :]
        self.lines_seen = max(self.lines_seen, start + len(lines))
        return unseen

    def result(self, number: int) -> Run:
        *_, last = self.follow(number)
        assert isinstance(last, Run)
        return last
