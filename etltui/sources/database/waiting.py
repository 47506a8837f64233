"""Calls that may block on another machine. Each has its own thread, so that a run can stop whatever the driver does."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

_POLL = 0.05


def begin(work: Callable[[], T]) -> Future[T]:
    """The thread is a daemon, unlike an executor's: a host that never answers must not keep the engine from leaving."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="remote", daemon=True).start()
    return future


def until_done(future: Future[T], check: Callable[[], None]) -> None:
    check()
    while not wait([future], _POLL).done:
        check()
