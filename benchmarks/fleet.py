"""A labelled catalog for the duplicate finder, and the scratch warehouse that holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files

import duckdb
import msgspec

from etltui.warehouse.db import Db


@dataclass(slots=True)
class Listing:
    """One thing as one task lists it. Listings with the same `truth` are the same thing."""

    task: str
    name: str
    strong: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    type: str = "system"
    truth: int = 0


def warehouse(listings: Sequence[Listing]) -> Db:
    """An in-memory warehouse in which listing i, counted from 1, is entity i: every task has a private catalog."""
    connection = duckdb.connect(config={"memory_limit": "2GB"})
    for migration in sorted(files("etltui.warehouse").joinpath("migrations").iterdir(), key=lambda file: file.name):
        if migration.name.endswith(".sql"):
            connection.execute(migration.read_text()).fetchall()
    db = Db(connection)
    db.put(
        "listings",
        "id INTEGER, task VARCHAR, type VARCHAR, name VARCHAR, strong VARCHAR, attributes VARCHAR",
        [(n, x.task, x.type, x.name, _json(x.strong), _json(x.attributes)) for n, x in enumerate(listings, 1)],
    )
    db.run(
        """
        INSERT INTO state.tasks BY NAME
        SELECT row_number() OVER (ORDER BY task) AS id, task AS name, true AS alive FROM listings GROUP BY task
        """
    )
    db.run(
        """
        INSERT INTO state.entities BY NAME
        SELECT id, type, name, false AS renamed, false AS dismissed, true AS alive FROM listings
        """
    )
    db.run(
        """
        INSERT INTO state.identities BY NAME
        SELECT l.id, t.id AS task, l.type, l.name, l.strong::JSON::MAP(VARCHAR, VARCHAR) AS strong,
               nullif(l.attributes, '{}') AS attributes, l.id AS entity
        FROM listings l JOIN state.tasks t ON t.name = l.task ORDER BY l.id
        """
    )
    db.run("DROP TABLE listings")
    return db


def _json(fields: dict[str, str]) -> str:
    return msgspec.json.encode(fields).decode()
