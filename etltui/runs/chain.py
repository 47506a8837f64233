"""A chain: tasks in turn. Its checkpoints are its steps' own run records, so no crash can part the two."""

from collections.abc import Callable
from typing import Protocol

import msgspec

from etltui.model.errors import EtlError, Problem, suggest
from etltui.model.requests import StartRun
from etltui.model.runs import Run
from etltui.model.task import Step, Task
from etltui.model.text import count
from etltui.runs.tracker import Tracker
from etltui.warehouse import ids, records
from etltui.warehouse.db import Db
from etltui.warehouse.failures import explain
from etltui.warehouse.file import Warehouse


class Launcher(Protocol):
    warehouse: Warehouse
    find_task: Callable[[str], Task]

    def record(self, task: Task, options: StartRun, who: str, parent: Tracker | None = None) -> Tracker: ...

    def execute(self, task: Task, options: StartRun, tracker: Tracker, database: str | None = None) -> Run: ...


class Checkpoint(msgspec.Struct, frozen=True):
    """Where a chain's last real run failed."""

    run: int
    # The steps before that, each with what to say of it.
    passed: list[tuple[str, str]]
    # The step that it stopped at. None if it died after the last one.
    failed: str | None


def checkpoint(db: Db, task: Task, *, unfinished: bool = False) -> Checkpoint | None:
    """None if the next run starts at the first step. `unfinished` counts a run that is still retrying."""
    last = db.rows(
        f"""
        SELECT id, exit, undone FROM warehouse.state.runs
        WHERE task = ? AND NOT simulated AND ({unfinished} OR exit IS NOT NULL)
          AND id IN (SELECT run FROM warehouse.state.steps)
        ORDER BY id DESC LIMIT 1
        """,
        ids.task_id(db, task.name),
    )
    if not last or last[0][1] in ("OK", "WARNING") or last[0][2]:
        return None
    passed: list[tuple[str, str]] = []
    for name, done, note in db.rows(
        """
        SELECT s.task, if(r.id IS NULL, s.passed, NOT r.undone AND (r.exit <> 'FAILED' OR (may_fail AND r.status = 'ENDED'))),
               coalesce(if(r.exit = 'FAILED', 'Failed', 'Done') || ' in run ' || r.id, s.note)
        FROM warehouse.state.steps s LEFT JOIN warehouse.state.runs r ON r.id = s.step_run WHERE s.run = ? ORDER BY position
        """,
        last[0][0],
    ):
        if not done:
            return Checkpoint(last[0][0], passed, name)
        passed.append((name, note))
    return Checkpoint(last[0][0], passed, None)


def resuming(options: StartRun) -> StartRun:
    """The options for a retry, which keeps what the first attempt achieved."""
    return msgspec.structs.replace(options, from_start=False, from_step=None)


def check_options(task: Task, options: StartRun) -> None:
    names = [step.task for step in task.config.steps]
    for name in [*filter(None, [options.from_step]), *options.skip]:
        if not names:
            raise EtlError(f"{task.name} is not a chain, so it has no steps to start from or skip", usage=True)
        if name not in names:
            raise EtlError(f"{task.name} has no step '{name}'", suggest(name, names), usage=True)


def passed_over(steps: list[Step], options: StartRun, resume: Checkpoint | None) -> list[str | None]:
    """For each step, why it will not run; None if it will."""
    notes: list[str | None] = [None] * len(steps)
    if options.from_step:
        before = [step.task for step in steps].index(options.from_step)
        notes[:before] = [f"Skipped: started from {options.from_step}"] * before
    elif resume:
        for n, (step, (name, note)) in enumerate(zip(steps, resume.passed, strict=False)):
            if step.task != name:
                break
            notes[n] = note
    return [
        "Skipped on request" if step.task in options.skip else None if step.always else note
        for step, note in zip(steps, notes, strict=True)
    ]


def run_steps(
    launcher: Launcher, task: Task, options: StartRun, tracker: Tracker, database: str | None, *, retrying: bool
) -> list[str]:
    steps, number = task.config.steps, tracker.run.run
    afresh = not retrying and (options.from_start or task.config.restart == "beginning")
    with launcher.warehouse.connect() as db, db.transaction():
        resume = None if afresh else checkpoint(db, task, unfinished=retrying)
        notes = passed_over(steps, options, resume)
        if not retrying:
            for n, (step, note) in enumerate(zip(steps, notes, strict=True)):
                row = (number, n, step.task, bool(note), step.on_failure == "continue", note)
                db.run("INSERT INTO state.steps VALUES (?, ?, ?, NULL, ?, ?, ?)", *row)
    if resume and not options.from_step:
        tracker.log(4, f"Resuming run {resume.run}" + (f" at step {resume.failed}" if resume.failed else ""))
    for n, (step, note) in enumerate(zip(steps, notes, strict=True)):
        tracker.check()
        tracker.span(n / len(steps), (n + 1) / len(steps))
        tracker.step(f"step {n + 1}/{len(steps)}")
        if note or (tracker.failures and not step.always):
            tracker.log(4, f"{step.task} is skipped: {note or 'an earlier step failed'}")
            continue
        # A nested chain resumes only if this one resumes at it.
        resumed = bool(resume and resume.failed == step.task and n >= len(resume.passed))
        _run_step(launcher, step, n, options, tracker, database, afresh=afresh, resumed=resumed)
    tracker.check()
    done = sum(1 for note in notes if not note)
    return [f"{count(done, 'step')} run" + (f", {len(steps) - done} skipped" if done < len(steps) else "")]


def _run_step(
    launcher: Launcher,
    step: Step,
    position: int,
    options: StartRun,
    tracker: Tracker,
    database: str | None,
    *,
    afresh: bool,
    resumed: bool,
) -> None:
    try:
        task = launcher.find_task(step.task)
    except EtlError as error:
        tracker.fail(error.problem)
        return
    own = StartRun(
        step.task,
        simulate=tracker.run.simulated,
        from_start=afresh or (task.config.kind == "chain" and not resumed),
        allow_shrink=options.allow_shrink,
        log_level=options.log_level,
    )
    child = tracker.child = launcher.record(task, own, tracker.run.who, tracker)
    try:
        with launcher.warehouse.connect() as db:
            link = "UPDATE state.steps SET step_run = ? WHERE run = ? AND position = ?"
            db.run(link, child.run.run, tracker.run.run, position)
            tracker.update(steps=records.steps(db, [tracker.run.run])[tracker.run.run])
    except Exception as error:
        child.stop(str(explain(error)))
    run = launcher.execute(task, own, child, database)
    tracker.child = None
    total = tracker.run
    tracker.update(
        rows=total.rows + run.rows,
        entities=total.entities + run.entities,
        source_rows=total.source_rows + run.source_rows,
    )
    with launcher.warehouse.connect() as db:
        records.save_counts(db, tracker.run)
    if run.exit == "FAILED" and (step.on_failure == "stop" or run.status == "ABORTED"):
        transient = all(problem.transient for problem in child.failures)
        tracker.failures.append(Problem(f"Step {step.task} failed: {run.message}", transient=transient))
    elif run.exit != "OK":
        tracker.warnings.append(f"{step.task}{' failed' * (run.exit == 'FAILED')}: {run.message}")
    if run.simulated and not tracker.run.simulated:
        tracker.warn(f"{step.task} only simulated")
