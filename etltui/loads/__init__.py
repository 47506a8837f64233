"""The load patterns. Each is one module, and one line here."""

from etltui.loads.current import Current
from etltui.loads.fact import Fact
from etltui.loads.hierarchy import Hierarchy
from etltui.loads.metrics import Metrics
from etltui.loads.pattern import Pattern
from etltui.loads.scd2 import Scd2
from etltui.loads.snapshot import Snapshot
from etltui.loads.swap import Swap
from etltui.model.task import PatternName, Task

_PATTERNS: dict[PatternName, type[Pattern]] = {
    "fact": Fact,
    "current": Current,
    "scd2": Scd2,
    "snapshot": Snapshot,
    "swap": Swap,
    "metrics": Metrics,
    "hierarchy": Hierarchy,
}


def pattern_of(task: Task) -> Pattern:
    return _PATTERNS[task.load.pattern](task)
