"""What the engine tells about entities, and about changes to them."""

from datetime import datetime
from typing import Literal

import msgspec

EntityStatus = Literal["new", "active", "unassigned", "dismissed"]


class Entity(msgspec.Struct, frozen=True):
    id: int
    type: str
    name: str
    status: EntityStatus
    tasks: list[str]
    domains: list[str]


class Lookup(msgspec.Struct, frozen=True):
    id: int
    catalog: str | None
    task: str
    field: str
    value: str
    entity_id: int
    entity_name: str
    type: str
    by_hand: bool


class Identity(msgspec.Struct, frozen=True):
    """An entity as one task knows it."""

    task: str
    name: str | None
    strong: dict[str, str]
    attributes: dict[str, str]
    rows: int

    @property
    def details(self) -> str:
        return ", ".join(f"{field} {value}" for field, value in (self.strong | self.attributes).items())


class Series(msgspec.Struct, frozen=True):
    metric: str
    subobject: str | None
    samples: int
    first: datetime
    last: datetime

    @property
    def label(self) -> str:
        return f"{self.metric} {self.subobject}" if self.subobject else self.metric


class EntityDetail(msgspec.Struct, frozen=True):
    entity: Entity
    renamed: bool
    discovered_at: datetime
    sources: list[Identity]
    lookups: list[Lookup]
    series: list[Series]


class Point(msgspec.Struct, frozen=True, array_like=True):
    """The samples of one slice of a chart's time axis."""

    time: datetime
    low: float
    high: float


class DomainNode(msgspec.Struct, frozen=True):
    id: int
    name: str
    depth: int
    members: int


class Duplicates(msgspec.Struct, frozen=True):
    entities: list[int]
    confidence: float
    reasons: list[str]
    names: list[str]
    survivor: int

    @property
    def sureness(self) -> str:
        """Rounded down, so that no group looks surer than the threshold that leaves it out."""
        return f"{min(int(self.confidence * 100 + 1e-9), 99)}%"


class Change(msgspec.Struct, frozen=True):
    change: int
    made_at: datetime
    who: str
    kind: str
    summary: str
    undoable: bool
    undone_by: int | None

    @property
    def undo_state(self) -> str:
        return f"undone by {self.undone_by}" if self.undone_by else "possible" if self.undoable else "final"


class Share(msgspec.Struct, frozen=True):
    task: str
    other: str


class Effect(msgspec.Struct, frozen=True):
    """What an edit would do, or did."""

    summary: str
    # Nouns and numbers, such as {"rows moved": 12}.
    counts: dict[str, int] = {}
    notes: list[str] = []
    # Set when the edit cannot be undone: the name to type to confirm it.
    confirm_name: str | None = None
    # Names the state that the preview saw. Sent back, it makes the edit fail if someone else got there first.
    # Empty if there is nothing to do.
    token: str = ""
    # Tasks that could share a catalog, so that the same duplicates do not come back.
    offers: list[Share] = []
    change: int | None = None
    undoable: bool = True
