"""One task's page."""

from collections.abc import Callable, Sequence

from etltui.console.actions import action
from etltui.console.screens import cells
from etltui.console.screens.form import FormPane
from etltui.console.screens.lookups import LookupsPane
from etltui.console.screens.run import RejectsPane
from etltui.console.screens.runs import RunsPane
from etltui.console.screens.task_actions import TaskActions
from etltui.console.screens.task_panes import FilesPane, LastcounterPane, SummaryPane, TaskPane
from etltui.console.widgets.canvas import Cell, Ink, Line
from etltui.console.widgets.grid import Column
from etltui.console.widgets.page import TabbedPage
from etltui.console.widgets.pane import ListPane, Pane, nothing_chosen
from etltui.model import requests as r
from etltui.model import wire
from etltui.model.errors import EtlError
from etltui.model.runs import StepResult, TaskDetail, TaskRow
from etltui.model.tables import Page, Window, page_of
from etltui.model.text import duration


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
    detail_lines = 4

    def __init__(self, task: str) -> None:
        super().__init__(task)
        self.chain = TaskDetail(TaskRow(task), "", "")

    async def fetch(self, window: Window) -> Page[int]:
        self.chain = await self.host.call(r.ShowTask(self.task_name))
        steps = self.chain.task.steps
        return page_of(list(range(len(steps))), window, steps.__getitem__)

    def remark(self) -> Cell:
        return Ink(f"It resumes {self.chain.resumes}" if self.chain.resumes else "", "warning")

    def _last_time(self, item: int) -> StepResult | None:
        task = self.chain.task
        steps = task.last_run.steps[item : item + 1] if task.last_run else []
        return next((step for step in steps if step.task == task.steps[item]), None)

    def _resumes_at(self, item: int) -> bool:
        detail = self.chain
        return not detail.next_steps[item] and (detail.resumes or "").startswith(f"at step {detail.task.steps[item]},")

    def cells(self, item: int) -> Sequence[Cell]:
        detail = self.chain
        if item >= len(detail.next_steps):
            return [""] * len(self.columns)
        last, coming = self._last_time(item), Ink("runs")
        if detail.next_steps[item]:
            coming = Ink("skips: done", "muted")
        elif self._resumes_at(item):
            coming = Ink("▶ resumes here", "warning bold")
        took = duration(last.seconds) if last and last.seconds else ""
        message = Ink(last.message if last else "", "muted")
        return [str(item + 1), detail.task.steps[item], cells.step_outcome(last), took, coming, message]

    def detail(self, item: int) -> list[tuple[str, str | Ink]]:
        last = self._last_time(item) if item < len(self.chain.next_steps) else None
        advice = "Enter opens the step. Mend or skip its input there, then come back and resume."
        return [("Message", last.message), ("Next", Ink(advice * (last.exit == "FAILED"), "accent"))] if last else []

    async def load(self, what: set[str]) -> None:
        first = self.grid.total is None
        await super().load(what)
        if first:
            self.grid.point_at(self._resumes_at)

    @action("enter", "Open", nothing_chosen)
    async def open_step(self) -> None:
        """Open the step's own task."""
        await self.host.open(TaskPage((await self.host.call(r.ShowTask(self.chain.task.steps[self.item]))).task))

    @action("F", "Run from here", nothing_chosen, footer=3, changes=True)
    async def run_from_step(self) -> None:
        """Run the chain, starting at this step."""
        await self.host.call(r.StartRun(self.task_name, from_step=self.chain.task.steps[self.item]))

    @action("O", "Run without it", nothing_chosen, footer=3, changes=True)
    async def run_without_step(self) -> None:
        """Run or resume the chain without this step."""
        await self.host.call(r.StartRun(self.task_name, skip=[self.chain.task.steps[self.item]]))


class TaskPage(TaskActions, TabbedPage):
    """One task. Tab goes through its summary and file, its run configuration form, its runs, its source files, its
    entity catalog (the lookup entries that match its rows to entities) and its latest rejects. A chain shows its steps,
    and where it will resume.
    """

    topics = ("tasks",)

    def __init__(self, task: TaskRow, first: str | None = None) -> None:
        name = task.name
        tabs: dict[str, Callable[[], Pane]] = {"Steps": lambda: NextStepsPane(name)} if task.steps else {}
        tabs |= {
            "Summary": lambda: SummaryPane(name),
            "Configure": lambda: FormPane(name),
            "Runs": lambda: RunsPane(name),
        }
        if task.kind == "mover":
            tabs["Files"] = lambda: FilesPane(name)
        elif not task.steps:
            tabs |= {
                "Files": lambda: FilesPane(name),
                "Lastcounter": lambda: LastcounterPane(name),
                "Catalog": lambda: LookupsPane(name),
            }
        if task.kind != "mover":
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
        state = (
            [cells.outcome(run), Ink("  "), *(cells.progress_or_rows(run) if run.progress else [])]
            if run and not task.error
            else []
        )
        mode = Ink(task.mode or "error", "warning" if task.mode == "simulation" else "error" if task.error else "muted")
        return [[Ink(f" {task.name}  ", "title"), mode, Ink("  "), *state, Ink(task.description, "muted")]]
