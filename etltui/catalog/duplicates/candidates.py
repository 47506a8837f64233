"""Picks the pairs worth scoring. Every step joins on a key that few entities share, so none is quadratic."""

from etltui.catalog.duplicates import weights
from etltui.catalog.duplicates.names import NAMES
from etltui.warehouse.db import Db

# What users and matching said, about the entities that those pairs have since become.
VERDICTS = """
    SELECT min(coalesce(e.merged_into, e.id)) AS a, max(coalesce(e.merged_into, e.id)) AS b, p.verdict, p.reason
    FROM (SELECT row_number() OVER () AS pair, unnest([a, b]) AS id, verdict, reason FROM state.pairs WHERE alive) p
    JOIN state.entities e USING (id)
    GROUP BY p.pair, p.verdict, p.reason HAVING min(e.type) = max(e.type)
"""

# A name's keys: itself, and what is left when a part that sources often add is taken away.
_KEYED = f"""
    forms AS (
        SELECT id, type, task, entity,
               unnest(['whole', 'whole', 'qualified', 'dotted', 'tail', 'head', 'head', 'sorted', 'cut']) AS form,
               unnest([
                   core,
                   if(env_in_host, label, NULL),
                   if(suffix <> '', concat(core, '.', env, '.', domain), NULL),
                   if(suffix <> '' AND stem = core, core || replace(suffix, '.', ''), NULL),
                   if(several, replace(regexp_extract(words, '^[^ 0-9][^ ]* (.*[^ 0-9;].*)', 1), ' ', ''), NULL),
                   if(several, replace(regexp_extract(words, '^(.*[^ 0-9;].*) [^ 0-9;]{{2,}}$', 1), ' ', ''), NULL),
                   if(several, replace(regexp_extract(words, '^(.*;[^ ]*)( [^ ;]+){{2,}}$', 1), ' ', ''), NULL),
                   if(several AND stem = core, list_sort(string_split(words, ' '))::VARCHAR, NULL),
                   if(length(host) >= 15 AND NOT contains(host, ' '), left(host, 15), NULL)
               ]) AS text
        FROM (SELECT *, contains(words, ' ') AS several FROM names)
    ), keys AS (
        SELECT id, entity, form, hash(type || text) AS key, length(text) AS size, contains(text, ';') AS numbered
        FROM forms WHERE text <> ''
        QUALIFY count(*) OVER (PARTITION BY key, form, task) <= {weights.CROWD}
    ), keyed AS (
        SELECT x.id AS one, y.id AS other, x.entity AS a, y.entity AS b, x.size, x.numbered,
               if(x.form = 'head', 'both ends', y.form) AS how
        FROM keys x JOIN keys y ON x.key = y.key AND x.entity <> y.entity
        WHERE if(x.form = y.form, x.id < y.id AND x.form NOT IN ('tail', 'head'),
                 x.form = 'whole' OR x.form = 'head' AND y.form = 'tail' AND x.numbered)
    )
"""

# Two stems are one slip apart only if dropping a letter from either or both makes them equal. A stem that is used
# with many numbers is a series of its own. Numbers, short words and a host's last letter tell siblings apart.
_MISTYPED = f"""
    stems AS (
        SELECT type, stem, count(DISTINCT core) AS uses FROM names WHERE length(stem) BETWEEN 5 AND 60 GROUP BY ALL
    ), shortened AS (
        SELECT type, stem, uses, hash(type || left(stem, i) || substr(stem, i + 2)) AS key
        FROM (SELECT *, unnest(range(length(stem) + 1)) AS i FROM stems)
    ), slips AS (
        SELECT DISTINCT x.type, x.stem AS wrong, y.stem AS meant
        FROM shortened x JOIN shortened y ON x.key = y.key AND x.stem <> y.stem
        WHERE x.uses <= 1 + y.uses // 10 AND damerau_levenshtein(x.stem, y.stem) = 1
          AND greatest(length(x.stem), length(y.stem)) >= 6
    ), marked AS (
        SELECT id, entity, type, stem, regexp_replace(words, '[^ ;0-9]{{4,}}| ', '', 'g') AS marks,
               stem = core AND contains(words, ' ') AS prose
        FROM names WHERE stem IN (SELECT unnest([wrong, meant]) FROM slips)
        QUALIFY count(*) OVER (PARTITION BY type, core, task) <= {weights.CROWD}
    ), corrected AS MATERIALIZED (
        -- A step of its own, or DuckDB may first join every name to every other that has its marks.
        SELECT x.*, s.meant FROM marked x JOIN slips s ON s.type = x.type AND s.wrong = x.stem
    ), mistyped AS (
        SELECT x.id, y.id, x.entity, y.entity, length(x.stem), false, 'typo'
        FROM corrected x JOIN marked y ON y.type = x.type AND y.stem = x.meant AND y.marks = x.marks
        WHERE x.entity <> y.entity AND (x.prose OR left(x.stem, -1) <> left(y.stem, -1))
    )
"""


def touching(entities: str | None) -> str:
    """A condition on a pair `a`, `b`: that the query `entities`, if there is one, gives either."""
    return f"(a IN ({entities}) OR b IN ({entities}))" if entities else "true"


def choose_candidates(db: Db, focus: str | None) -> int:
    """Leaves `_dup_candidates(a, b)`, and counts them; and `_dup_matches`, which names are alike and in what way."""
    db.temp(
        "_dup_matches",
        f"""
        WITH {NAMES}, {_KEYED}, {_MISTYPED}
        SELECT * REPLACE (least(a, b) AS a, greatest(a, b) AS b) FROM (FROM keyed UNION ALL FROM mistyped)
        """,
    )
    # A pair's confidence depends on its rivals, so the pairs next to those in focus are scored too.
    near = focus and f"SELECT unnest([a, b]) FROM linked WHERE {touching(focus)}"
    return db.temp(
        "_dup_candidates",
        f"""
        WITH verdicts AS ({VERDICTS}), telling AS (
            SELECT entity, key FROM _dup_values WHERE holders > 1 AND kind NOT IN ('text', 'place')
        ), linked AS (
            SELECT a, b FROM _dup_matches
            UNION SELECT x.entity, y.entity FROM telling x JOIN telling y ON x.key = y.key AND x.entity < y.entity
            UNION SELECT a, b FROM verdicts WHERE verdict = 'suspect' AND a < b
        )
        SELECT a, b FROM linked ANTI JOIN (FROM verdicts WHERE verdict = 'distinct') USING (a, b)
        WHERE {touching(near)}
        """,
    )
