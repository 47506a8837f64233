"""The Reconcile screen: the queue of likely duplicates, over the candidates side by side."""

import asyncio
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from textual.app import ComposeResult

from etltui.console.actions import action
from etltui.console.screens.comparison import side_by_side
from etltui.console.screens.entity import EntityPage, plot
from etltui.console.screens.entity_actions import offer_sharing, pick_entity
from etltui.console.widgets.canvas import Canvas, Cell, Ink, Line, labelled
from etltui.console.widgets.chart import Chart
from etltui.console.widgets.grid import Column
from etltui.console.widgets.pane import MarkablePane
from etltui.model import requests as r
from etltui.model.catalog import Duplicates, Effect, EntityDetail, Share
from etltui.model.errors import EtlError
from etltui.model.tables import Page, Window
from etltui.model.text import count

_MOST_SHOWN = 6


@dataclass(frozen=True)
class _Shown:
    """The group that is on screen, and what merging it would do."""

    group: list[int]
    details: list[EntityDetail]
    preview: Effect


def _queue_empty(pane: "ReconcilePane") -> str | None:
    return None if pane.grid.item else "The queue is empty"


def _not_shown(pane: "ReconcilePane") -> str | None:
    seen = pane.grid.marked or (pane.shown and pane.shown.group == pane.ordered(pane.item))
    return None if seen else "Wait until the candidates are shown"


class ReconcilePane(MarkablePane[Duplicates]):
    """Groups of entities that are probably one thing, surest first. Below are the candidates: = marks a field on which
    they agree, ≠ one on which they differ, and ★ the survivor, whose name stays and whose samples show where two
    overlap.

    A merge rewrites no row, so it is instant and can always be taken back: u here, History (6) later, or a split from
    the entity's page.
    """

    DEFAULT_CSS = (
        "ReconcilePane > Grid { height: 25%; min-height: 5; } ReconcilePane > .candidates { max-height: 65%; }"
    )
    topics = ("catalog",)
    columns = (Column("Sure", right=True), Column("Entities", flex=True), Column("Why", flex=True))
    noun = "group"
    empty_text = "No likely duplicates. To merge two entities that the finder has not paired, press M."

    def __init__(self) -> None:
        super().__init__()
        self.chart = Chart()
        self.shown: _Shown | None = None
        self._survivors: dict[Hashable, int] = {}
        self._changes: list[int] = []
        self._offers: set[Share] = set()

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield Canvas(self._paint_candidates, classes="candidates")
        yield self.chart

    async def fetch(self, window: Window) -> Page[Duplicates]:
        return await self.host.call(r.ListDuplicates(window=window))

    def key(self, item: Duplicates) -> Hashable:
        return tuple(item.entities)

    def cells(self, item: Duplicates) -> Sequence[Cell]:
        role = "ok" if item.confidence >= 0.95 else "warning" if item.confidence >= 0.7 else "muted"
        return [Ink(item.sureness, role), " · ".join(item.names), Ink(item.reasons[0] if item.reasons else "", "muted")]

    def ordered(self, item: Duplicates) -> list[int]:
        """With the survivor first."""
        survivor = self._survivors.get(self.key(item), item.survivor)
        return sorted(item.entities, key=lambda entity: entity != survivor)

    async def pointed_at(self, item: Duplicates | None) -> None:
        if not item:
            self.shown = None
            self.chart.show([])
            return
        group = self.ordered(item)
        try:
            preview = self.host.call(r.Merge([group], preview=True))
            details = asyncio.gather(*(self.host.call(r.ShowEntity(entity)) for entity in item.entities[:_MOST_SHOWN]))
            self.shown = _Shown(group, *await asyncio.gather(details, preview))
        except EtlError:
            self.shown = None
            if item == self.grid.item:
                raise
            return
        self.draw()
        labels = Counter(series.label for detail in self.shown.details for series in detail.series)
        shared = labels.most_common(1)[0][0] if labels else None
        wanted = [
            (d.entity, next((s for s in d.series if s.label == shared), d.series[0]))
            for d in self.shown.details
            if d.series
        ]
        await plot(
            self.host, self.chart, [(f"{entity.name} {series.label}", entity.id, series) for entity, series in wanted]
        )

    def remark(self) -> Cell:
        if not self.shown:
            return ""
        counts = self.shown.preview.counts
        overlap = counts.get("samples that overlap", 0)
        return Ink(
            f"A merge moves {count(counts.get('rows moved', 0), 'row')}; {count(overlap, 'sample')} overlap", "bold"
        )

    def _paint_candidates(self, width: int) -> list[Line]:
        if not self.shown or not (item := self.grid.item) or sorted(self.shown.group) != sorted(item.entities):
            return []
        why: list[tuple[str, str | Ink]] = [("why" + " " * 8, "; ".join(item.reasons))]
        more = len(item.entities) - len(self.shown.details)
        why += [("and", Ink(f"{more} more, not shown", "warning"))] * bool(more)
        return [*side_by_side(self.shown.details, self.shown.group[0], width), *labelled(why, width, 3)]

    async def _settle(self, request: r.Edit, confirm: str | None) -> None:
        done = await self.host.edit(request, confirm)
        self.grid.marked.clear()
        self.reload()
        if done.change:
            self._changes.append(done.change)
            self._offers |= set(done.offers)
            sharing = " h has their tasks share a catalog, so that no more arise." * bool(done.offers)
            self.host.say(f"Done: {done.summary}. u undoes it.{sharing}", "ok")

    @action("m", "Merge", _queue_empty, _not_shown, changes=True)
    async def merge_group(self) -> None:
        """Merge the group into its survivor, at once. Marked groups are merged together, after a question."""
        if self.grid.marked:
            await self._settle(r.Merge([self.ordered(group) for group in self.chosen]), "Merge")
        elif self.shown:
            await self._settle(r.Merge([self.shown.group], token=self.shown.preview.token), None)

    @action("n", "Not same", _queue_empty, _not_shown, changes=True)
    async def not_the_same(self) -> None:
        """Remember that these are different things. In a larger group, choose the one that does not belong."""
        groups = [group.entities for group in self.chosen]
        if not self.grid.marked and len(groups[0]) > 2:
            named = zip(self.item.entities, self.item.names, strict=True)
            choices = [
                ([[one, other] for other in groups[0] if other != one], name, "is not one of the others")
                for one, name in named
            ]
            groups = await self.host.choose(
                "Which does not belong?", [*choices, (groups, "All of them", "are different things")]
            )
        await self._settle(r.MarkDistinct(groups), "Remember" if self.grid.marked else None)

    @action("v", "Survivor", _queue_empty)
    def next_survivor(self) -> None:
        """Make the next candidate the survivor."""
        entities = self.item.entities
        self._survivors[self.key(self.item)] = entities[
            (entities.index(self.ordered(self.item)[0]) + 1) % len(entities)
        ]
        self.reload("cursor")

    @action("s", "Skip", _queue_empty)
    def skip_group(self) -> None:
        """Leave the group for later."""
        self.grid.go(self.grid.cursor + 1)

    @action(
        "u",
        "Undo",
        lambda pane: None if pane._changes else "Nothing done here is left to undo: see History (6)",
        changes=True,
    )
    async def undo_verdict(self) -> None:
        """Take back the last thing that you did here, then the one before."""
        await self.host.edit(r.UndoChange(self._changes[-1]))
        self._changes.pop()

    @action("A", "Merge sure", _queue_empty, changes=True)
    async def merge_suggested(self) -> None:
        """Merge every group that is 95% sure or more, as one change."""
        await self._settle(r.MergeSuggested(), "Merge")

    @action("M", "Merge any two", changes=True)
    async def merge_any(self) -> None:
        """Merge two entities that you find by search."""
        survivor = await pick_entity(self.host, "The entity that survives", None)
        other = await pick_entity(self.host, f"The entity to merge into {survivor.name}", survivor.type)
        await self._settle(r.Merge([[survivor.id, other.id]]), "Merge")

    @action(
        "h",
        "Share catalogs",
        lambda pane: None if pane._offers else "No merge here has joined two catalogs",
        footer=0,
        changes=True,
    )
    async def share_catalogs(self) -> None:
        """Put the tasks whose entities you merged in one catalog, so that no more such duplicates arise."""
        offers, self._offers = sorted(self._offers, key=str), set()
        await offer_sharing(self.host, offers)

    @action("enter", "Open", _queue_empty, footer=0)
    async def open_survivor(self) -> None:
        """Open the survivor's page."""
        await self.host.open(await EntityPage.of(self.host, self.ordered(self.item)[0]))
