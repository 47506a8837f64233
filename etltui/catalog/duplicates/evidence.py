"""Compares the fields of each candidate pair."""

from etltui.catalog.duplicates import weights
from etltui.warehouse.db import Db


def compare_fields(db: Db) -> None:
    """Leaves `_dup_evidence(a, b, kind, reason, conflict, bits)`: a row per field on which a pair agrees or differs."""
    db.temp(
        "_dup_evidence",
        f"""
        WITH stated AS (
            SELECT v.*, t.name AS source FROM _dup_values v LEFT JOIN state.tasks t ON t.id = v.task
            WHERE entity IN (SELECT unnest([a, b]) FROM _dup_candidates)
        ), sides AS MATERIALIZED (
            SELECT c.a, c.b, s.* FROM _dup_candidates c JOIN stated s ON s.entity = c.a
        ), agreed AS (
            SELECT x.a, x.b, x.topic, min(x.kind) AS kind, min(x.crowd) AS crowd, min(x.share) AS share,
                   min(concat('same ', if(x.field = 'name', x.topic, x.field), ' ''', x.value, ''' (',
                              least(x.source, y.source),
                              if(x.source <> y.source, ', ' || greatest(x.source, y.source), ''), ')')) AS reason
            FROM sides x JOIN stated y ON y.entity = x.b AND y.key = x.key
            GROUP BY ALL
        ), differed AS (
            SELECT x.a, x.b, x.field, min(x.kind) AS kind, min(x.topic) AS topic,
                   bool_or(x.decisive OR y.decisive) AS decisive,
                   -- Unless some source uses both words, they may be two words for one thing.
                   bool_and(x.kind IN ('text', 'place') AND x.sources & y.sources = 0) AS wording,
                   min(concat('against: ', if(x.kind = 'place', split_part(x.field, ' ', 1), x.field),
                              ' differs (''', least(x.value, y.value), ''', ''', greatest(x.value, y.value), ''')'))
                       AS reason
            FROM sides x JOIN stated y ON y.entity = x.b AND y.field = x.field
            WHERE x.field <> 'name'
            GROUP BY ALL HAVING NOT bool_or(x.key = y.key)
        )
        SELECT a, b, if(kind = 'place', 'text', kind) AS kind, reason, false AS conflict,
               greatest(0, coalesce({_by_kind(weights.AGREES)} + {weights.PER_DOUBLING} * log2(crowd),
                                    -log2(share) / 2)) AS bits
        FROM agreed WHERE kind <> 'place' OR topic = 'environment'
        UNION ALL
        SELECT a, b, if(wording, 'text', kind), reason, decisive,
               CASE WHEN decisive THEN {weights.CONFLICT} WHEN wording THEN {weights.WORDING_DIFFERS}
                    ELSE coalesce({_by_kind(weights.DIFFERS)}, {weights.DIFFERS["text"]}) END
        FROM differed LEFT JOIN (SELECT a, b, topic, true AS agrees_elsewhere FROM agreed) USING (a, b, topic)
        WHERE decisive OR agrees_elsewhere IS NULL
        """,
    )


def _by_kind(bits: dict[str, float]) -> str:
    return "CASE kind " + " ".join(f"WHEN '{kind}' THEN {worth}" for kind, worth in bits.items()) + " END"
