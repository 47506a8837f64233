"""Each thing that a client can ask, written once. Importing a module registers its operations."""

from etltui.engine.operations import catalog, lastcounters, runs, task_edits, tasks, warehouse
from etltui.engine.operations.registry import Context, Services, perform

__all__ = ["Context", "Services", "catalog", "lastcounters", "perform", "runs", "task_edits", "tasks", "warehouse"]
