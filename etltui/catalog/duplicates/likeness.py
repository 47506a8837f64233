"""Finds the entities whose names are alike, by joining on keys: no step compares every name with every other."""

from etltui.catalog.duplicates import weights
from etltui.warehouse.db import Db

# How many things bear each name, and the share of names that are borne by several.
_BEARERS = f"""
    per_source AS (
        SELECT type, core, task, count(DISTINCT entity) AS entities, min(env) AS env, max(env) AS other_env,
               min(nullif(domain, '')) AS domain
        FROM names GROUP BY ALL
    ), bearers AS (
        SELECT type, core, max(entities) AS crowd,
               coalesce(min(env) <> max(other_env) OR min(domain) <> max(domain), false) AS in_several_places
        FROM per_source GROUP BY ALL
    ), reuse AS (
        -- The 20 keeps one case in a tiny catalog from passing for a habit.
        SELECT type, count(*) FILTER (crowd BETWEEN 2 AND {weights.CROWD}) / (count(*) + 20) AS reuse
        FROM bearers GROUP BY ALL
    )
"""

# A name's keys: itself, and what is left when a part that sources often add is taken away.
_KEYS = rf"""
    forms AS (
        SELECT id, type, task, entity, unnest([
            {{'form': 'whole', 'text': core}},
            {{'form': 'whole', 'text': if(env_in_host, label, NULL)}},
            {{'form': 'qualified', 'text': if(suffix <> '', concat(core, '.', env, '.', domain), NULL)}},
            {{'form': 'dotted', 'text': if(suffix <> '' AND stem = core, core || replace(suffix, '.', ''), NULL)}},
            {{'form': 'tail', 'text': if(contains(words, ' '), replace(regexp_extract(
                words, '^[^ 0-9][^ ]* (.*[^ 0-9;].*)', 1), ' ', ''), NULL)}},
            {{'form': 'head', 'text': if(contains(words, ' '), replace(regexp_extract(
                words, '^(.*[^ 0-9;].*) [^ 0-9;]{{2,}}$', 1), ' ', ''), NULL)}},
            {{'form': 'sorted', 'text': if(contains(words, ' ') AND stem = core,
                list_sort(string_split(words, ' '))::VARCHAR, NULL)}},
            {{'form': 'cut', 'text': if(length(host) >= 15 AND NOT contains(host, ' '), left(host, 15), NULL)}}
        ], recursive := true)
        FROM names
    ), keys AS (
        SELECT id, entity, form, hash(type || text) AS key, length(text) AS size, contains(text, ';') AS numbered
        FROM forms WHERE text <> ''
        QUALIFY count(*) OVER (PARTITION BY hash(type || text), form, task) <= {weights.CROWD}
    ), keyed AS (
        SELECT x.id AS x, y.id AS y, x.size, x.numbered,
               CASE WHEN y.form IN ('tail', 'head') THEN if(x.form = 'whole', y.form, 'both ends') ELSE y.form END AS how
        FROM keys x JOIN keys y ON x.key = y.key AND x.entity <> y.entity
        WHERE if(x.form = y.form, x.id < y.id AND x.form NOT IN ('tail', 'head'),
                 x.form = 'whole' OR x.form = 'head' AND y.form = 'tail' AND x.numbered)
    )
"""

# Two stems are one slip apart only if dropping a letter from either or both makes them equal. A stem that is used
# with several numbers is a series of its own. Numbers, short words and a last letter tell siblings apart.
_TYPOS = r"""
    stems AS (
        SELECT type, stem, min(core) <> max(core) AS series FROM names WHERE length(stem) BETWEEN 5 AND 60 GROUP BY ALL
    ), shortened AS (
        SELECT type, stem, series, hash(left(stem, i) || substr(stem, i + 2)) AS key
        FROM (SELECT *, unnest(range(length(stem) + 1)) AS i FROM stems)
    ), slips AS (
        SELECT DISTINCT x.type, x.stem AS wrong, y.stem AS meant
        FROM shortened x JOIN shortened y ON x.key = y.key AND x.type = y.type AND x.stem <> y.stem
        WHERE NOT x.series AND damerau_levenshtein(x.stem, y.stem) = 1 AND left(x.stem, -1) <> left(y.stem, -1)
          AND greatest(length(x.stem), length(y.stem)) >= 6
    ), marked AS (
        SELECT id, entity, type, stem, regexp_replace(core, '\D+', ' ', 'g') AS numbers,
               regexp_replace(words, '[^ ;0-9]{4,}| ', '', 'g') AS marks
        FROM names WHERE stem IN (SELECT unnest([wrong, meant]) FROM slips)
    ), mistyped AS (
        SELECT x.id AS x, y.id AS y, length(x.stem) AS size, false AS numbered, 'typo' AS how
        FROM slips s JOIN marked x ON x.type = s.type AND x.stem = s.wrong
                     JOIN marked y ON y.type = s.type AND y.stem = s.meant AND y.marks = x.marks
        WHERE x.entity <> y.entity
    )
"""


def match_names(db: Db) -> int:
    """Leaves `_dup_matches`, the rows of `_dup_names` that are alike and in what way, and counts them."""
    return db.temp(
        "_dup_matches",
        f"""
        WITH names AS NOT MATERIALIZED (SELECT rowid AS id, * FROM _dup_names WHERE NOT is_address), {_KEYS}, {_TYPOS}
        FROM keyed UNION ALL FROM mistyped
        """,
    )


def weigh_names(db: Db) -> None:
    """Leaves `_dup_alike`: for each two entities with like names, the weight and wording of the best match."""
    db.temp(
        "_dup_alike",
        rf"""
        WITH names AS NOT MATERIALIZED (SELECT rowid AS id, * FROM _dup_names WHERE NOT is_address), {_BEARERS},
        compared AS (
            SELECT x, y, m.how, m.size, m.numbered, r.reuse,
                   -- A source that lists just these two is weighed as that, and not again as a crowd.
                   greatest(n.crowd - (x.task = y.task)::INTEGER, 1 + n.in_several_places::INTEGER) AS bearers,
                   x.domain <> '' AND y.domain <> '' AND NOT contains('.' || x.domain || '.', '.' || y.domain || '.')
                       AND NOT contains('.' || y.domain || '.', '.' || x.domain || '.') AS elsewhere
            FROM (SELECT x AS one, y AS other, how, size, numbered FROM _dup_matches) m
            JOIN names x ON x.id = m.one JOIN names y ON y.id = m.other
            JOIN bearers n ON n.type = x.type AND n.core = x.core JOIN reuse r ON r.type = x.type
        ), weighed AS (
            SELECT x, y, how, bearers, CASE
                WHEN how = 'qualified' THEN {weights.SAME_NAME} + if(x.low = y.low, 0, {weights.RESPELLED})
                WHEN how = 'whole' THEN least(
                    -- Where many names are seen to be reused, so may this one be, by a machine that nobody lists.
                    -log2(pow(2, -{weights.SAME_NAME}) + reuse) + if(x.low = y.low, 0, {weights.RESPELLED}),
                    if(bearers > 1, {weights.SHARED_NAME} - log2(bearers - 1) / 2, NULL),
                    if(elsewhere, {weights.FAINT}, NULL),
                    if(x.label <> y.label AND x.env IS DISTINCT FROM y.env,
                       if(coalesce(x.env, y.env) = 'prod', {weights.UNSURE}, {weights.ONE_IS_A_COPY}), NULL)
                ) + if(x.env = y.env AND NOT elsewhere, 2, 0)
                WHEN how IN ('sorted', 'dotted') THEN {weights.LONG_TYPO}
                WHEN how = 'typo' THEN if(size >= 10, {weights.LONG_TYPO}, {weights.SHORT_TYPO})
                WHEN how = 'cut' THEN if(least(length(x.host), length(y.host)) = 15 AND x.host <> y.host
                                         AND NOT regexp_matches(x.host, '^.{{14}}\d$')
                                         AND NOT regexp_matches(y.host, '^.{{14}}\d$'), {weights.AFFIX}, NULL)
                WHEN how = 'both ends' THEN {weights.FAINT}
                WHEN numbered THEN {weights.AFFIX}
                WHEN size >= 5 AND size >= 0.6 * length(y.core) THEN {weights.FAINT}
            END AS bits
            FROM compared
        )
        SELECT least(x.entity, y.entity) AS a, greatest(x.entity, y.entity) AS b, bits, CASE
            WHEN how NOT IN ('whole', 'qualified') THEN concat(
                'names ''', least(x.name, y.name), ''' and ''', greatest(x.name, y.name), ''' differ only in ', CASE how
                    WHEN 'typo' THEN 'a typo' WHEN 'tail' THEN 'a prefix' WHEN 'head' THEN 'a suffix'
                    WHEN 'sorted' THEN 'word order' WHEN 'dotted' THEN 'punctuation'
                    WHEN 'cut' THEN 'a cut at 15 characters' ELSE 'a prefix and a suffix' END)
            WHEN x.name = y.name THEN concat('same name ''', x.name, '''')
            ELSE 'names differ only in ' || coalesce(nullif(concat_ws(' and ',
                if(x.suffix <> y.suffix, 'domain suffix', NULL),
                if(x.label <> y.label, 'an environment word', NULL),
                if(x.label = y.label AND length(replace(x.host, '0', '')) - length(x.host)
                   <> length(replace(y.host, '0', '')) - length(y.host), 'zero padding', NULL),
                if(x.label = y.label AND replace(x.host, '0', '') <> replace(y.host, '0', ''), 'punctuation', NULL)
            ), ''), if(lower(x.name) = lower(y.name), 'letter case', 'punctuation'))
        END || if(how = 'whole' AND bearers > 1, ', but others have that name too', '') AS reason
        FROM weighed WHERE bits IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY a, b ORDER BY bits DESC, reason) = 1
        """,
    )
