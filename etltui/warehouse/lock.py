"""The write lock. DuckDB fails conflicting writes rather than queue them, so writers queue here."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class WriteLock:
    """First come, first served, but edits go before runs: a person is waiting for them."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._tickets = itertools.count()
        self._waiting: list[tuple[bool, int]] = []
        self._held = False

    @contextmanager
    def hold(self, check: Callable[[], None], *, edit: bool) -> Iterator[None]:
        """`check` is called while waiting, and may raise to give up."""
        with self._changed:
            ticket = (not edit, next(self._tickets))
            self._waiting.append(ticket)
            try:
                while self._held or min(self._waiting) != ticket:
                    self._changed.wait(0.1)
                    check()
            finally:
                self._waiting.remove(ticket)
            self._held = True
        try:
            yield
        finally:
            with self._changed:
                self._held = False
                self._changed.notify_all()
