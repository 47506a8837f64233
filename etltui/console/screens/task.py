"""One task's page."""

import glob
from collections.abc import Callable, Hashable, Sequence

from textual.app import ComposeResult

from etltui.console.actions import action
from etltui.console.screens import cells
from etltui.console.screens.lookups import LookupsPane
from etltui.console.screens.run import RejectsPane
from etltui.console.screens.runs import RunsPane
from etltui.console.screens.task_actions import TaskActions
from etltui.console.widgets.canvas import Cell, Ink, Line, labelled, rule
from etltui.console.widgets.grid import Column
from etltui.console.widgets.page import TabbedPage
from etltui.console.widgets.pane import ListPane, MarkablePane, Pane, nothing_chosen
from etltui.console.widgets.scroller import Scroller
from etltui.model import requests as r
from etltui.model import wire
from etltui.model.errors import EtlError
from etltui.model.runs import SourceFile, TaskDetail, TaskRow
from etltui.model.tables import Page, Window, page_of
from etltui.model.text import duration


class TaskPane(Pane):
    """Loads again when its task starts or ends a run."""

    topics = ("tasks",)
    task_name = ""

    def hear(self, event: wire.Event) -> None:
        if isinstance(event, wire.RunChanged) and event.run.task == self.task_name:
            self.reload()
        super().hear(event)


class SummaryPane(TaskPane):
    def __init__(self, task: str) -> None:
        super().__init__()
        self.task_name = task
        self.detail: TaskDetail | None = None
        self._text = Scroller(self._paint)

    def compose(self) -> ComposeResult:
        yield self._text

    async def load(self, what: set[str]) -> None:
        self.detail = await self.host.call(r.ShowTask(self.task_name))

    def navigate(self, key: str) -> bool:
        return self._text.navigate(key)

    def _paint(self, width: int) -> list[Line]:
        if not (detail := self.detail):
            return []
        facts = [
            (label, Ink(str(value), "error" * (label == "Error"))) for label, value in detail.facts().items() if value
        ]
        wrong = detail.task.error and detail.task.error.line
        lines = [*labelled(facts[1:], width), rule(Ink(detail.file, "bold"), "", width)]
        for n, text in enumerate(detail.text.splitlines()[:1000], 1):
            role = "error bold" if n == wrong else "muted" if text.lstrip().startswith("#") else ""
            lines.append([Ink(f"{'›' if n == wrong else ' '}{n:>3} ", "muted"), Ink(text, role)])
        return lines


class FilesPane(TaskPane, MarkablePane[SourceFile]):
    columns = (
        Column("File", flex=True),
        Column("State"),
        Column("Bytes", right=True),
        Column("Rows", right=True),
        Column("Run", right=True),
    )
    noun = "file"
    empty_text = "No file matches this task's source yet."

    def __init__(self, task: str) -> None:
        super().__init__()
        self.task_name = task

    def hear(self, event: wire.Event) -> None:
        if not (isinstance(event, wire.RunChanged) and event.run.active):
            super().hear(event)

    async def fetch(self, window: Window) -> Page[SourceFile]:
        return await self.host.call(r.ListFiles(self.task_name, window=window))

    def key(self, item: SourceFile) -> Hashable:
        return item.file

    def cells(self, item: SourceFile) -> Sequence[Cell]:
        state = Ink(item.state, {"pending": "warning", "loaded": "ok"}.get(item.state, "muted"))
        return [item.file, state, cells.number(item.size), cells.number(item.rows), str(item.run or "")]

    async def _mark_files(self, request: Callable[[str, str], r.Edit]) -> None:
        files = self.chosen
        self.grid.marked.clear()
        for file in files:
            await self.host.edit(request(self.task_name, glob.escape(file.file)))

    @action("S", "Skip file", nothing_chosen, changes=True)
    async def skip_file(self) -> None:
        """Leave a pending file out, until it changes."""
        await self._mark_files(r.SkipFiles)

    @action("A", "Load again", nothing_chosen, changes=True)
    async def retry_file(self) -> None:
        """Make a loaded or skipped file pending again. No row is stored twice."""
        await self._mark_files(r.RetryFiles)


class NextStepsPane(TaskPane, ListPane[int]):
    """A chain's steps: how each went last time, and what the next run will do with it."""

    columns = (
        Column("#", right=True),
        Column("Step"),
        Column("Last time"),
        Column("Took", right=True, optional=True),
        Column("Next run"),
        Column("Message", flex=True, optional=True),
    )
    noun = "step"

    def __init__(self, task: str) -> None:
        super().__init__()
        self.task_name = task
        self.detail = TaskDetail(TaskRow(task), "", "")

    async def fetch(self, window: Window) -> Page[int]:
        self.detail = await self.host.call(r.ShowTask(self.task_name))
        steps = self.detail.task.steps
        return page_of(list(range(len(steps))), window, steps.__getitem__)

    def remark(self) -> Cell:
        return Ink(f"It resumes {self.detail.resumes}" if self.detail.resumes else "", "warning")

    def cells(self, item: int) -> Sequence[Cell]:
        task, notes = self.detail.task, self.detail.next_steps
        if item >= len(notes):
            return [""] * len(self.columns)
        run = task.last_run
        last = run.steps[item] if run and item < len(run.steps) and run.steps[item].task == task.steps[item] else None
        resumes_here = (
            self.detail.resumes and not notes[item] and self.detail.resumes.startswith(f"at step {task.steps[item]},")
        )
        coming = (
            Ink("skips: done", "muted")
            if notes[item]
            else Ink("▶ resumes here", "warning bold")
            if resumes_here
            else Ink("runs")
        )
        took = duration(last.seconds) if last and last.seconds else ""
        return [
            str(item + 1),
            task.steps[item],
            cells.step_outcome(last),
            took,
            coming,
            Ink(last.message if last else "", "muted"),
        ]

    @action("enter", "Open step", nothing_chosen, footer=False)
    async def open_step(self) -> None:
        """Open the step's own task."""
        await self.host.open(TaskPage((await self.host.call(r.ShowTask(self.detail.task.steps[self.item]))).task))

    @action("F", "Run from here", nothing_chosen, changes=True)
    async def run_from_step(self) -> None:
        """Run the chain, starting at this step."""
        await self.host.call(r.StartRun(self.task_name, from_step=self.detail.task.steps[self.item]))

    @action("S", "Skip it", nothing_chosen, changes=True)
    async def run_without_step(self) -> None:
        """Run or resume the chain without this step."""
        await self.host.call(r.StartRun(self.task_name, skip=[self.detail.task.steps[self.item]]))


class TaskPage(TaskActions, TabbedPage):
    """One task. Tab goes through its summary and file, its runs, its source files, its entity catalog (the lookup
    entries that match its rows to entities) and its latest rejects. A chain shows its steps, and where it will resume.
    """

    topics = ("tasks",)

    def __init__(self, task: TaskRow, first: str | None = None) -> None:
        name = task.name
        tabs: dict[str, Callable[[], Pane]] = {"Steps": lambda: NextStepsPane(name)} if task.steps else {}
        tabs |= {"Summary": lambda: SummaryPane(name), "Runs": lambda: RunsPane(name)}
        if not task.steps:
            tabs |= {"Files": lambda: FilesPane(name), "Catalog": lambda: LookupsPane(name)}
        tabs["Rejects"] = lambda: RejectsPane(name)
        super().__init__(tabs, first if first in tabs else None)
        self.row = task

    def tasks(self) -> list[TaskRow]:
        return [self.row]

    async def load(self, what: set[str]) -> None:
        try:
            self.row = (await self.host.call(r.ShowTask(self.row.name))).task
        except EtlError as error:
            if not error.problem.usage:
                raise

    def hear(self, event: wire.Event) -> None:
        if isinstance(event, wire.RunChanged) and event.run.task == self.row.name:
            self.reload()
        super().hear(event)

    def summary(self, width: int) -> list[Line]:
        task, run = self.row, self.row.last_run
        state = [cells.outcome(run), Ink("  "), *(cells.progress_or_rows(run) if run.progress else [])] if run else []
        mode = Ink(task.mode or "error", "warning" if task.mode == "simulation" else "error" if task.error else "muted")
        return [[Ink(f" {task.name}  ", "title"), mode, Ink("  "), *state, Ink(task.description, "muted")]]
