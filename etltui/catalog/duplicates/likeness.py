"""Weighs how alike the names of each candidate pair are, and puts it in words."""

from etltui.catalog.duplicates import weights
from etltui.catalog.duplicates.names import NAMES
from etltui.warehouse.db import Db

# How many things are known to bear each name, and the share of names that several bear.
_BEARERS = f"""
    per_source AS (
        SELECT type, core, task, count(DISTINCT entity) AS entities, min(env) AS env, max(env) AS other_env
        FROM names GROUP BY ALL
    ), bearers AS (
        SELECT type, core, max(entities) AS crowd, coalesce(min(env) <> max(other_env), false) AS in_two_envs
        FROM per_source GROUP BY ALL
    ), reuse AS (
        SELECT type, {weights.habit("count_if(crowd > 1 OR in_two_envs)", "count(*)")} AS reuse
        FROM bearers GROUP BY ALL
    )
"""

_COMPARED = r"""
    parts AS NOT MATERIALIZED (
        SELECT id, type, task, name, low, host, suffix, label, core, stem, env, '.' || domain || '.' AS domain
        FROM names
    ), compared AS (
        SELECT m.a, m.b, m.how, m.size, m.numbered, r.reuse, x.stem, length(y.core) AS full_size,
               x.core = y.core AS same_core,
               least(x.name, y.name) AS name, greatest(x.name, y.name) AS other_name, x.host, y.host AS other_host,
               x.low <> y.low AS respelled, x.suffix <> y.suffix AS suffixed, x.label <> y.label AS relabelled,
               x.env = y.env AS same_env, coalesce(x.env, y.env) AS env,
               x.domain <> '..' AND y.domain <> '..'
                   AND NOT contains(x.domain, y.domain) AND NOT contains(y.domain, x.domain) AS elsewhere,
               -- A source that lists just these two is weighed as that, and not again as a crowd.
               greatest(n.crowd - (x.task = y.task)::INTEGER, 1 + n.in_two_envs::INTEGER) AS bearers
        FROM (FROM _dup_matches SEMI JOIN _dup_candidates USING (a, b)) m
        LEFT JOIN parts x ON x.id = m.one LEFT JOIN parts y ON y.id = m.other
        LEFT JOIN bearers n ON n.type = x.type AND n.core = x.core LEFT JOIN reuse r ON r.type = x.type
    )
"""

_BITS = rf"""
    CASE
        WHEN stem = '' THEN {weights.FAINT}
        WHEN how = 'qualified' THEN {weights.SAME_NAME} + if(respelled, {weights.RESPELLED}, 0)
        WHEN how = 'whole' THEN least(
            -- Where many names are seen to be reused, so may this one be, by a machine that nobody lists.
            greatest({weights.doubted(weights.SAME_NAME, "if(same_env, 0, reuse)")}, {weights.UNSURE})
                + if(respelled, {weights.RESPELLED}, 0),
            if(bearers > 1,
               if(same_env, {weights.UNSURE}, {weights.SHARED_NAME}) - log2(greatest(bearers - 1, 1)) / 2, NULL),
            if(elsewhere, {weights.OTHER_DOMAIN}, NULL),
            if(relabelled AND same_env IS NULL AND env IS NOT NULL,
               if(env = 'prod', {weights.UNSURE}, {weights.ONE_IS_A_COPY}), NULL))
        WHEN how IN ('sorted', 'dotted') THEN {weights.LONG_TYPO}
        WHEN how = 'typo' THEN if(size >= 10, {weights.LONG_TYPO}, {weights.SHORT_TYPO})
        -- A cut inside a number leaves a sibling's name.
        WHEN how = 'cut' THEN if(least(length(host), length(other_host)) = 15 AND NOT same_core
                                 AND NOT regexp_matches(greatest(host, other_host), '^.{{14}}\d\d'),
                                 {weights.AFFIX}, NULL)
        WHEN how = 'both ends' THEN {weights.FAINT}
        WHEN numbered THEN {weights.AFFIX}
        WHEN size >= 5 AND size >= 0.6 * full_size THEN {weights.FAINT}
    END
"""

_REASON = """
    CASE
        WHEN how NOT IN ('whole', 'qualified') THEN concat(
            'names ''', name, ''' and ''', other_name, ''' differ only in ',
            CASE how WHEN 'typo' THEN 'a typo' WHEN 'tail' THEN 'a prefix' WHEN 'head' THEN 'a suffix'
                     WHEN 'sorted' THEN 'word order' WHEN 'dotted' THEN 'punctuation'
                     WHEN 'cut' THEN 'a cut at 15 characters' ELSE 'a prefix and a suffix' END)
        WHEN name = other_name THEN concat('same name ''', name, '''')
        ELSE 'names differ only in ' || coalesce(nullif(concat_ws(' and ',
            if(contains(name, '\\') <> contains(other_name, '\\'), 'Windows domain', NULL),
            if(suffixed, 'domain suffix', NULL),
            if(relabelled, 'an environment word', NULL),
            if(NOT relabelled AND len(string_split(host, '0')) <> len(string_split(other_host, '0')),
               'zero padding', NULL),
            if(NOT relabelled AND replace(host, '0', '') <> replace(other_host, '0', ''), 'punctuation', NULL)
        ), ''), if(lower(name) = lower(other_name), 'letter case', 'the way they are written'))
    END || if(how = 'whole' AND bearers > 1, ', but others have that name too', '')
"""


def weigh_names(db: Db) -> None:
    """Leaves `_dup_alike(a, b, bits, reason)`: each pair's best match among all their names."""
    db.temp(
        "_dup_alike",
        f"""
        WITH {NAMES}, {_BEARERS}, {_COMPARED}, weighed AS (
            SELECT a, b, ({_BITS})::DOUBLE AS bits, {_REASON} AS reason FROM compared
        )
        SELECT a, b, max(bits) AS bits, max(if(bits IS NULL, NULL, {{'bits': bits, 'reason': reason}})).reason AS reason
        FROM weighed GROUP BY a, b
        """,
    )
