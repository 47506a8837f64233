"""One module per screen. A section is one line here, and its place is its digit."""

from collections.abc import Callable

from etltui.console.screens.catalog import CatalogPage
from etltui.console.screens.history import HistoryPane
from etltui.console.screens.reconcile import ReconcilePane
from etltui.console.screens.runs import RunsPane
from etltui.console.screens.tasks import TasksPage
from etltui.console.screens.warehouse import TargetsPane
from etltui.console.widgets.page import Page, SinglePage

SECTIONS: list[tuple[str, Callable[[], Page]]] = [
    ("Tasks", TasksPage),
    ("Runs", lambda: SinglePage(RunsPane())),
    ("Catalog", CatalogPage),
    ("Reconcile", lambda: SinglePage(ReconcilePane())),
    ("Warehouse", lambda: SinglePage(TargetsPane())),
    ("History", lambda: SinglePage(HistoryPane())),
]
