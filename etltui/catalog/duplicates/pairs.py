"""Adds up the evidence for each candidate pair, and turns it into a confidence."""

from etltui.catalog.duplicates import weights
from etltui.catalog.duplicates.candidates import VERDICTS, choose_candidates, touching
from etltui.catalog.duplicates.evidence import compare_fields
from etltui.catalog.duplicates.fields import read_fields
from etltui.catalog.duplicates.likeness import weigh_names
from etltui.catalog.duplicates.names import read_names
from etltui.warehouse.db import Db

MOST_REASONS = 5

_GATHERED = f"""
    sides AS (
        SELECT entity, list(task) AS tasks, min(task) AS home, min(stem) FILTER (is_name) AS stem
        FROM _dup_names WHERE entity IN (SELECT unnest([a, b]) FROM _dup_candidates) GROUP BY ALL
    ), fields AS (
        SELECT a, b, bool_or(conflict) AS conflict, bool_or(kind = 'place') AS elsewhere,
               sum(bits) FILTER (kind NOT IN ('text', 'rare') OR kind = 'rare' AND bits > 0) AS identifiers,
               sum(bits) FILTER (kind = 'text' AND bits > 0) AS alike,
               sum(bits) FILTER (kind IN ('text', 'rare') AND bits < 0) AS unlike,
               -- Shared identifiers are told first.
               list({{'rank': -abs(bits) - if(kind <> 'text' AND bits > 0, 6, 0), 'reason': reason}}) AS told
        FROM _dup_evidence GROUP BY ALL
    ), suspects AS (
        SELECT a, b, coalesce(min(reason), 'matching could not tell them apart') AS suspicion
        FROM ({VERDICTS}) WHERE verdict = 'suspect' GROUP BY ALL
    ), gathered AS (
        SELECT c.a, c.b, x.home AS a_home, y.home AS b_home, f.told, s.suspicion, n.reason AS likeness, f.conflict,
               list_min(list_intersect(x.tasks, y.tasks)) AS together,
               CASE WHEN f.elsewhere THEN {weights.UNRELATED}
                    WHEN n.bits IS NOT NULL THEN n.bits
                    WHEN x.stem IS NULL OR y.stem IS NULL THEN {weights.NAMELESS}
                    WHEN x.stem = y.stem THEN {weights.SIBLINGS}
                    ELSE {weights.UNRELATED} END AS names,
               coalesce(f.identifiers, 0) + greatest(coalesce(f.unlike, 0), {weights.DESCRIPTIONS_DIFFER}) AS fields,
               least(coalesce(f.alike, 0), {weights.DESCRIPTIONS_AGREE}) AS descriptions
        FROM _dup_candidates c
        JOIN sides x ON x.entity = c.a JOIN sides y ON y.entity = c.b
        LEFT JOIN _dup_alike n ON n.a = c.a AND n.b = c.b
        LEFT JOIN fields f ON f.a = c.a AND f.b = c.b
        LEFT JOIN suspects s ON s.a = c.a AND s.b = c.b
    )
"""

_SCORED = f"""
    doubted AS (
        -- Two sources whose namesakes often have different serials describe different estates.
        SELECT *, names > {weights.AFFIX} AS namesakes,
               {weights.habit("count_if(namesakes AND conflict) OVER sources", "count_if(namesakes) OVER sources")}
                   AS clashes
        FROM gathered WINDOW sources AS (PARTITION BY least(a_home, b_home), greatest(a_home, b_home))
    ), totalled AS (
        SELECT *, {weights.doubted("names", "coalesce(clashes, 0)")} + fields AS firm FROM doubted
    ), scored AS MATERIALIZED (
        SELECT a, b, a_home, b_home, told, suspicion, likeness, together,
               together IS NULL AND firm > {weights.UNSURE} AS proven,
               pow(2, if(conflict, {weights.CONFLICT},
                         least(firm + descriptions + if(together IS NULL, 0, {weights.LISTED_TOGETHER}), 30))) AS odds
        FROM totalled
    )
"""

# A source seldom lists one thing twice, so its entities compete for an entity of another source.
_RIVALS = """
    ends AS (
        SELECT a, b, odds, unnest([a, b]) AS entity, unnest([a_home, b_home]) AS home,
               unnest([b, a]) AS partner, unnest([b_home, a_home]) AS partner_home
        FROM scored
    ), claims AS (
        -- A rival counts for little when it has a better partner of its own.
        SELECT *, odds / (1 + sum(odds) OVER (PARTITION BY partner, home) - odds) AS claim FROM ends
    ), contested AS (
        SELECT a, b, sum(claim) OVER (PARTITION BY entity, partner_home) - claim AS rivalry FROM claims
    ), rivals AS (
        SELECT a, b, sum(rivalry) AS rivalry FROM contested GROUP BY ALL
    )
"""


def find_pairs(db: Db, focus: str | None = None) -> None:
    """Leaves the temporary table `_dup_pairs(a, b, confidence, reasons)`: the pairs worth showing, with a < b.

    `focus` is a query that gives entity ids. With it, only pairs that hold one of them are kept.
    """
    read_names(db)
    read_fields(db)
    if not choose_candidates(db, focus):
        db.put("_dup_pairs", "a INTEGER, b INTEGER, confidence DOUBLE, reasons VARCHAR[]")
        return
    weigh_names(db)
    compare_fields(db)
    db.temp(
        "_dup_pairs",
        f"""
        WITH {_GATHERED}, {_SCORED}, {_RIVALS}
        SELECT a, b,
               round(least(odds / (1 + odds + rivalry), if(proven, 0.999, 1 / (1 + pow(2, -{weights.UNSURE})))), 3)
                   AS confidence,
               [r.reason FOR r IN list_sort(list_concat(told, [
                   {{'rank': -99, 'reason': suspicion}},
                   {{'rank': -5.5, 'reason': likeness}},
                   {{'rank': -2.5, 'reason': 'against: ' || t.name || ' lists both'}},
                   {{'rank': -2.5, 'reason': if(rivalry > odds / 19, 'against: another entity fits too', NULL)}}
               ])) IF r.reason IS NOT NULL AND r.rank < 0][:{MOST_REASONS}] AS reasons
        FROM scored JOIN rivals USING (a, b) LEFT JOIN state.tasks t ON t.id = together
        WHERE (suspicion IS NOT NULL OR odds > 1 AND odds > rivalry / 2) AND {touching(focus)}
        """,
    )
