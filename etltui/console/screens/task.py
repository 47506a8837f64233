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
from etltui.model.runs import TaskDetail, TaskRow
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

    def __init__(self, task: str) -> None:
        super().__init__(task)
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

    @action("enter", "Open step", nothing_chosen, footer=0)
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
        state = [cells.outcome(run), Ink("  "), *(cells.progress_or_rows(run) if run.progress else [])] if run else []
        mode = Ink(task.mode or "error", "warning" if task.mode == "simulation" else "error" if task.error else "muted")
        return [[Ink(f" {task.name}  ", "title"), mode, Ink("  "), *state, Ink(task.description, "muted")]]
