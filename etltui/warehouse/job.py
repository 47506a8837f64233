"""What each step of a run is handed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from etltui.model.errors import Problem
from etltui.model.requests import StartRun
from etltui.model.task import Task
from etltui.model.workspace import Workspace
from etltui.warehouse.db import Db
from etltui.warehouse.store import Store


class Reporter(Protocol):
    level: int

    def log(self, level: int, text: str) -> None:
        """1 is the outcome, 2 errors, 3 warnings, 5 each step, 7 each file, 10 each decision."""

    def warn(self, text: str) -> None:
        """The run goes on, and ends WARNING at best."""

    def fail(self, problem: Problem) -> None:
        """The run goes on, and ends FAILED."""

    def step(self, name: str) -> None:
        """Starts one of the five steps."""

    def span(self, start: float, end: float) -> None:
        """The coming chunk is this stretch of the whole run, from 0 to 1."""


@dataclass(frozen=True)
class Job:
    store: Store
    task: Task
    task_id: int
    run: int
    started_at: datetime
    options: StartRun
    report: Reporter

    @property
    def db(self) -> Db:
        return self.store.db

    @property
    def workspace(self) -> Workspace:
        return self.store.warehouse.workspace

    @property
    def allow_shrink(self) -> bool:
        return self.options.allow_shrink or self.task.load.allow_shrink
