"""Showing and setting lastcounters."""

from etltui.engine.operations.registry import Context, operation
from etltui.model.errors import EtlError, suggest
from etltui.model.requests import ListLastcounters, SetLastcounter
from etltui.model.runs import Lastcounter
from etltui.model.task import Task
from etltui.sources import positions
from etltui.sources.database import setting
from etltui.warehouse.changes import Proposal
from etltui.warehouse.lastcounters import Record


def _task(context: Context, name: str) -> Task:
    task = context.engine.tasks.get(name)
    if not task.by_source():
        raise EtlError(f"{name} has no source, so it has no lastcounter", usage=True)
    return task


@operation
def list_lastcounters(context: Context, request: ListLastcounters) -> list[Lastcounter]:
    return positions.listed(context.db, context.workspace, _task(context, request.task), context.task_id(request.task))


@operation
def set_lastcounter(context: Context, request: SetLastcounter) -> Proposal:
    task = _chosen(_task(context, request.task), request.source)
    record = Record(context.db, task, context.task_id(task.name))
    if task.source.files:
        return positions.set_to_file(record, context.workspace, request.value)
    return setting.propose(record, context.workspace, request)


def _chosen(task: Task, name: str | None) -> Task:
    names = list(task.config.sources)
    if name and name not in names:
        fix = suggest(name, names) or "Its only source has no name, so leave that out."
        raise EtlError(f"{task.name} has no source '{name}'", fix, usage=True)
    counting = [each for each in task.by_source() if positions.counts_by(each) and name in (None, each.source_name)]
    if not counting:
        raise EtlError(f"{name or task.name} keeps no lastcounter", usage=True)
    if len(counting) > 1:
        fix = f"Choose one with --source: {', '.join(str(each.source_name) for each in counting)}"
        raise EtlError(f"{task.name} has several sources", fix, usage=True)
    return counting[0]
