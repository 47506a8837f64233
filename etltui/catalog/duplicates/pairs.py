"""Scores the pairs of entities that have a name or a rare value in common."""

from etltui.catalog.duplicates import weights
from etltui.catalog.duplicates.fields import read_fields
from etltui.catalog.duplicates.likeness import match_names, weigh_names
from etltui.catalog.duplicates.names import read_names
from etltui.warehouse.db import Db

# What users and matching said, about the entities that those pairs have since become.
VERDICTS = """
    SELECT least(coalesce(x.merged_into, x.id), coalesce(y.merged_into, y.id)) AS a,
           greatest(coalesce(x.merged_into, x.id), coalesce(y.merged_into, y.id)) AS b, p.verdict, p.reason
    FROM state.pairs p JOIN state.entities x ON x.id = p.a JOIN state.entities y ON y.id = p.b
    WHERE p.alive AND x.type = y.type
"""


def find_pairs(db: Db, focus: str | None = None) -> None:
    """Leaves the temporary table `_dup_pairs(a, b, confidence, reasons)`: the pairs worth showing, with a < b.

    `focus` is a query that gives entity ids. With it, only pairs that hold one of them are kept.
    """
    read_names(db)
    read_fields(db)
    if match_names(db):
        weigh_names(db)
    else:
        db.put("_dup_alike", "a INTEGER, b INTEGER, bits DOUBLE, reason VARCHAR")
    if _choose_candidates(db, focus):
        _compare_fields(db)
        _score(db, focus)
    else:
        db.put("_dup_pairs", "a INTEGER, b INTEGER, confidence DOUBLE, reasons VARCHAR[]")


def _touching(entities: str | None) -> str:
    return f"(a IN ({entities}) OR b IN ({entities}))" if entities else "true"


def _by_kind(bits: dict[str, float]) -> str:
    return "CASE kind " + " ".join(f"WHEN '{kind}' THEN {worth}" for kind, worth in bits.items()) + " END"


def _choose_candidates(db: Db, focus: str | None) -> int:
    # A pair's confidence depends on its rivals, so the pairs next to those in focus are scored too.
    near = focus and f"SELECT unnest([a, b]) FROM linked WHERE {_touching(focus)}"
    return db.temp(
        "_dup_candidates",
        f"""
        WITH verdicts AS ({VERDICTS}), telling AS (
            SELECT entity, key FROM _dup_values WHERE holders > 1 AND kind NOT IN ('text', 'place')
        ), linked AS (
            SELECT a, b FROM _dup_alike
            UNION SELECT x.entity, y.entity FROM telling x JOIN telling y ON x.key = y.key AND x.entity < y.entity
            UNION SELECT a, b FROM verdicts WHERE verdict = 'suspect' AND a < b
        )
        SELECT a, b FROM linked ANTI JOIN (FROM verdicts WHERE verdict = 'distinct') USING (a, b)
        WHERE {_touching(near)}
        """,
    )


def _compare_fields(db: Db) -> None:
    """Leaves `_dup_evidence`: a row for each field on which a candidate pair agrees or differs."""
    db.temp(
        "_dup_evidence",
        f"""
        WITH sides AS (
            SELECT c.a, c.b, v.*, t.name AS source,
                   if(kind IN ('ip', 'mac', 'uuid'), kind, field) AS topic
            FROM _dup_candidates c JOIN _dup_values v ON v.entity = c.a LEFT JOIN state.tasks t ON t.id = v.task
        ), others AS (
            SELECT v.*, t.name AS source, if(kind IN ('ip', 'mac', 'uuid'), kind, field) AS topic
            FROM _dup_values v LEFT JOIN state.tasks t ON t.id = v.task
        ), agreed AS (
            SELECT x.a, x.b, x.topic, min(x.kind) AS kind, min(x.crowd) AS crowd, min(x.share) AS share,
                   min(concat('same ', if(x.field = 'name', x.topic, x.field), ' ''', x.value, ''' (',
                              least(x.source, y.source), ', ' || nullif(greatest(x.source, y.source), least(x.source, y.source)), ')')) AS reason
            FROM sides x JOIN others y ON y.entity = x.b AND y.key = x.key
            GROUP BY ALL
        ), differed AS (
            SELECT x.a, x.b, x.field, min(x.kind) AS kind, min(x.topic) AS topic,
                   bool_or(x.decisive OR y.decisive) AS decisive, bool_or(x.sources > 1 AND y.sources > 1) AS same_terms,
                   min(concat('against: ', if(x.kind = 'place', split_part(x.field, ' ', 1), x.field), ' differs (''', x.value, ''', ''', y.value, ''')')) AS reason
            FROM sides x JOIN others y ON y.entity = x.b AND y.field = x.field
            GROUP BY ALL HAVING NOT bool_or(x.key = y.key)
        )
        SELECT a, b, kind, reason, false AS conflict, coalesce(
            greatest({_by_kind(weights.AGREES)} + {weights.PER_DOUBLING} * log2(crowd), 0) * if(kind IN ('text', 'place'), NULL, 1),
            greatest(-log2(share) / 2, 0)) AS bits
        FROM agreed WHERE kind <> 'place'
        UNION ALL
        SELECT a, b, kind, reason, decisive, if(decisive, {weights.UNRELATED}, coalesce(
            {_by_kind(weights.DIFFERS)}, if(same_terms, {weights.DESCRIPTION_DIFFERS}, {weights.WORDING_DIFFERS})))
        FROM differed d
        WHERE decisive OR NOT EXISTS (FROM agreed g WHERE g.a = d.a AND g.b = d.b AND g.topic = d.topic)
        """,
    )


def _score(db: Db, focus: str | None) -> None:
    db.temp(
        "_dup_pairs",
        f"""
        WITH sources AS (
            SELECT entity, list(DISTINCT task) AS tasks, min(task) AS home FROM _dup_listed
            WHERE entity IN (SELECT unnest([a, b]) FROM _dup_candidates) GROUP BY ALL
        ), stems AS (
            SELECT entity, min(stem) AS stem FROM _dup_names WHERE NOT is_address AND core <> 'localhost' GROUP BY ALL
        ), fields AS (
            SELECT a, b, bool_or(conflict) AS conflict, bool_or(kind = 'place') AS elsewhere,
                   sum(bits) FILTER (kind <> 'text' OR bits < 0) AS firm,
                   sum(bits) FILTER (kind = 'text' AND bits > 0) AS soft,
                   list({{'rank': -abs(bits), 'reason': reason}}) AS told
            FROM _dup_evidence GROUP BY ALL
        ), suspects AS (
            SELECT a, b, coalesce(min(reason), 'matching could not tell them apart') AS suspicion
            FROM ({VERDICTS}) WHERE verdict = 'suspect' GROUP BY ALL
        ), gathered AS (
            SELECT c.a, c.b, x.home AS a_home, y.home AS b_home, f.told, s.suspicion, n.reason AS likeness,
                   coalesce(f.conflict, false) AS conflict, list_min(list_intersect(x.tasks, y.tasks)) AS together,
                   coalesce(f.firm, 0) + CASE
                       WHEN f.elsewhere THEN {weights.UNRELATED}
                       WHEN n.bits IS NOT NULL THEN n.bits
                       WHEN p.stem IS NULL OR q.stem IS NULL THEN {weights.NAMELESS}
                       WHEN p.stem = q.stem THEN {weights.SIBLINGS}
                       ELSE {weights.UNRELATED}
                   END AS firm,
                   least(coalesce(f.soft, 0), {weights.DESCRIPTIONS}) AS soft
            FROM _dup_candidates c
            JOIN sources x ON x.entity = c.a JOIN sources y ON y.entity = c.b
            LEFT JOIN stems p ON p.entity = c.a LEFT JOIN stems q ON q.entity = c.b
            LEFT JOIN _dup_alike n ON n.a = c.a AND n.b = c.b
            LEFT JOIN fields f ON f.a = c.a AND f.b = c.b
            LEFT JOIN suspects s ON s.a = c.a AND s.b = c.b
        ), scored AS MATERIALIZED (
            SELECT *, pow(2, CASE
                WHEN conflict THEN least(firm, {weights.UNRELATED})
                WHEN together IS NOT NULL THEN firm + soft + {weights.LISTED_TOGETHER}
                ELSE firm + soft END) AS odds,
                together IS NULL AND firm > {weights.UNSURE} AS proven
            FROM gathered
        ), ends AS (
            -- A source seldom lists one thing twice, so its entities compete for an entity of another source.
            SELECT a, b, odds, unnest([a, b]) AS entity, unnest([b_home, a_home]) AS source,
                   unnest([b, a]) AS partner, unnest([a_home, b_home]) AS home
            FROM scored
        ), claims AS (
            -- A rival counts for little when it has a better partner of its own.
            SELECT *, odds / (1 + sum(odds) OVER (PARTITION BY partner, home) - odds) AS claim FROM ends
        ), rivals AS (
            SELECT a, b, sum(rivalry) AS rivalry
            FROM (SELECT a, b, sum(claim) OVER (PARTITION BY entity, source) - claim AS rivalry FROM claims) GROUP BY ALL
        )
        SELECT a, b,
               round(least(odds / (1 + odds + rivalry), if(proven, 0.999, 1 / (1 + pow(2, -{weights.UNSURE})))), 3)::DOUBLE AS confidence,
               list_transform(list_sort(list_filter(list_concat(told, [
                   {{'rank': -99, 'reason': suspicion}},
                   {{'rank': -6, 'reason': likeness}},
                   {{'rank': -2.5, 'reason': 'against: ' || t.name || ' lists both'}},
                   {{'rank': -2.5, 'reason': if(rivalry > odds / 19, 'against: another entity fits too', NULL)}}
               ]), lambda r: r.reason IS NOT NULL AND r.rank < 0)), lambda r: r.reason)[:5] AS reasons
        FROM scored JOIN rivals USING (a, b) LEFT JOIN state.tasks t ON t.id = together
        WHERE (suspicion IS NOT NULL OR odds > 1 AND odds > rivalry / 2) AND {_touching(focus)}
        """,
    )
