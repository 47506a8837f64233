"""Runs, and what they leave: logs, rejects and reports."""

from etltui.engine.operations.registry import Context, operation
from etltui.model.errors import EtlError
from etltui.model.requests import GetRun, ListExamples, ListFindings, ListRejects, ListRuns, ReadLog, UndoRun
from etltui.model.runs import Example, Finding, LogLine, Reject, Run
from etltui.model.tables import Page
from etltui.runs import examples, undo
from etltui.warehouse import ids, records
from etltui.warehouse.changes import Proposal
from etltui.warehouse.logs import read_log


@operation
def list_runs(context: Context, request: ListRuns) -> Page[Run]:
    found = records.page(context.db, context.task_id(request.task) if request.task else None, request.window)
    return Page(found.total, [context.engine.executor.current(run) for run in found.items])


@operation
def get_run(context: Context, request: GetRun) -> Run:
    number = request.run
    if isinstance(number, str) and (not number.isdecimal() or ids.task_id(context.db, number)):
        number = context.db.value("SELECT max(id) FROM state.runs WHERE task = ?", context.task_id(number))
        if not number:
            raise EtlError(f"{request.run} has not run yet", f"Run it with: etltui run {request.run}", usage=True)
    return context.engine.executor.current(records.get(context.db, int(number)))


@operation
def read_run_log(context: Context, request: ReadLog) -> list[LogLine]:
    return read_log(context.workspace.log(request.run))


@operation
def list_rejects(context: Context, request: ListRejects) -> Page[Reject]:
    return records.rejects(context.db, request.run, request.window)


@operation
def list_findings(context: Context, request: ListFindings) -> Page[Finding]:
    return records.findings(context.db, request.run, request.window)


@operation
def list_examples(context: Context, request: ListExamples) -> list[Example]:
    return examples.of_run(context.db, request.run)


@operation
def undo_run(context: Context, request: UndoRun) -> Proposal:
    return undo.propose(context.db, request.run)
