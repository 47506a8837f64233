"""What undo must say of movers: all that they do is outside the warehouse."""

from etltui.model.errors import EtlError
from etltui.model.runs import Run
from etltui.warehouse import records
from etltui.warehouse.db import Db

_LASTING = "files that it delivered, replaced, moved or deleted, and rows that it exported, cannot be taken back"


def refuse(run: Run) -> None:
    if run.kind == "mover" and not run.simulated:
        raise EtlError(f"Run {run.run} is a mover's: {_LASTING}", f"See them with: etltui logs {run.run}", usage=True)


def notes(db: Db, number: int) -> list[str]:
    """On the movers among the steps of a chain's run."""
    movers = records.where(db, f"{records.family(number)} AND kind = 'mover' AND NOT simulated")
    return [f"{run.task} (run {run.run}) is a mover: {_LASTING}" for run in movers]
