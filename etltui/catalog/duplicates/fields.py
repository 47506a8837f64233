"""Reads strong fields and attributes: what kind of value each is, its one spelling, and how rare it is."""

from etltui.catalog.duplicates import weights
from etltui.catalog.duplicates.names import SEPARATORS, environment
from etltui.catalog.values import FILLERS, comparable
from etltui.warehouse.db import Db
from etltui.warehouse.sql import literal

_SERIAL_FIELD = r"s/?n|(system.?|hw.?|hardware.?)?serial.?(n[or]|num|number)?|service.?tag"
_IPV4 = r"(::ffff:)?\d{1,3}(\.\d{1,3}){3}(/\d+|:\d+)?"
_IPV6 = r"([0-9a-f]{1,4}(:[0-9a-f]{1,4}){7}|[0-9a-f:]*::[0-9a-f:]*)(/\d+|%\w+)?"
_MAC = r"[0-9a-f]{1,2}([:-][0-9a-f]{1,2}){5}|[0-9a-f]{4}([.-][0-9a-f]{4}){2}|[0-9a-f]{6}-[0-9a-f]{6}"
_UUID = r"\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?|vmware-[0-9a-f -]{32,}"
_LIST = r"([0-9a-f]*[.:-][0-9a-f.:/-]{5,}[,; ]+)+[0-9a-f]*[.:-][0-9a-f.:/-]{5,}"

# Values of the right shape that many machines have: blank firmware, loopback, link-local.
_MEANINGLESS = r"0+|f{6,}|x{4,}|0?123456789?0?|(0|127|169\.254|255)\.[\d.]+|(0:){7}[01]"

_STATED = """
    stated AS (
        SELECT l.entity, l.type, l.task, unnest(map_keys(i.strong)) AS field, unnest(map_values(i.strong)) AS value,
               true AS strong
        FROM _dup_listed l JOIN state.identities i ON i.id = l.identity
        UNION ALL
        SELECT entity, type, task, lower(unnest(map_keys(fields))), unnest(map_values(fields)), false
        FROM (SELECT l.entity, l.type, l.task, i.attributes::MAP(VARCHAR, VARCHAR) AS fields
              FROM _dup_listed l JOIN state.identities i ON i.id = l.identity)
        UNION ALL
        SELECT entity, type, task, 'name', name, false FROM _dup_names WHERE is_address
    )
"""

_SPELLED = rf"""
    lowered AS (
        SELECT *, {comparable("value")} AS low FROM stated
    ), single AS (
        SELECT * EXCLUDE (low),
               unnest(if(length(low) > 14 AND regexp_full_match(low, '{_LIST}'), regexp_split_to_array(low, '[,; ]+'), [low])) AS low
        FROM lowered WHERE NOT list_contains({literal(FILLERS)}, low)
    ), shaped AS (
        SELECT * REPLACE (if(regexp_full_match(field, '{_SERIAL_FIELD}'), 'serial', field) AS field), CASE
            WHEN regexp_full_match(low, '{_IPV4}|{_IPV6}') AND NOT contains(field, 'version') THEN 'ip'
            WHEN regexp_full_match(low, '{_MAC}') THEN 'mac'
            WHEN length(low) = 12 AND regexp_matches(field, '(^|[^a-z])(mac($|[^h])|hw.?addr|ether)') THEN 'mac'
            WHEN length(low) >= 32 AND regexp_full_match(low, '{_UUID}|[0-9a-f]{{32}}') THEN 'uuid'
            WHEN regexp_full_match(field, '{_SERIAL_FIELD}') THEN 'serial'
            WHEN strong OR regexp_full_match(field, 'asset.?tag')
                THEN if(regexp_full_match(low, '\d{{1,6}}'), 'counter', 'key')
            WHEN field IN ('env', 'environment') AND {environment("low")} IS NOT NULL THEN 'place'
            ELSE 'text'
        END AS kind
        FROM single
    ), spelled AS (
        SELECT * REPLACE (if(kind = 'place', 'environment', field) AS field), CASE
            WHEN kind = 'ip' AND contains(low, '.')
                THEN regexp_replace(regexp_extract(low, '\d+(\.\d+){{3}}'), '\b0+(\d)', '\1', 'g')
            WHEN kind = 'ip' THEN regexp_replace(trim(replace(
                regexp_extract(low, '^[^/%]*'), '::', ':' || repeat('0:', 8 - len(regexp_extract_all(
                    regexp_extract(low, '^[^/%]*'), '\w+')))), ':'), '\b0+(\w)', '\1', 'g')
            WHEN kind = 'mac' THEN translate(if(length(low) = 17, low, regexp_replace(low, '\b(\w)\b', '0\1', 'g')), ':.-', '')
            -- SMBIOS and hypervisors disagree on the byte order of a UUID's first half, so its bytes are sorted.
            WHEN kind = 'uuid' THEN list_sort(regexp_extract_all(left(translate(replace(low, 'vmware', ''), '{{}}- ', ''), 16), '..'))::VARCHAR
                || right(translate(low, '{{}}- ', ''), 16)
            WHEN kind = 'place' THEN {environment("low")}
            WHEN kind IN ('key', 'counter') THEN low
            ELSE regexp_replace(low, '{SEPARATORS}', '', 'g')
        END AS spelling
        FROM shaped
    )
"""

# A name also says where a thing is: db1.prod is not db1.test, nor db1.ny.example.com db1.ldn.example.com.
_PLACES = """
    places AS (
        SELECT entity, type, task, 'environment' AS field, env AS value, false AS strong, 'place' AS kind, env AS spelling
        FROM _dup_names WHERE env IS NOT NULL
        UNION ALL
        SELECT entity, type, task, 'domain ' || substr(domain, instr(domain || '.', '.')), domain, false, 'place', domain
        FROM _dup_names WHERE domain NOT IN ('', 'local', 'localdomain', 'lan', 'internal', 'corp', 'home')
    )
"""


def read_fields(db: Db) -> int:
    """Leaves `_dup_values`, a row per entity, task, field and value, and counts them.

    Equal values have one `key`. `crowd` is the most entities that have the value in any one source, and `share` the
    part of the field's values that it makes up. Two entities that differ in a `decisive` field are two things.
    """
    return db.temp(
        "_dup_values",
        f"""
        WITH {_STATED}, {_SPELLED}, {_PLACES}, keyed AS MATERIALIZED (
            -- Addresses and UUIDs mean the same under any field name.
            SELECT entity, task, field, kind, min(value) AS value, bool_or(strong) AS strong,
                   hash(concat(type, ' ', if(kind IN ('ip', 'mac', 'uuid'), kind, field), ' ', spelling)) AS key
            FROM (FROM spelled UNION ALL BY NAME FROM places)
            WHERE spelling <> '' AND (kind IN ('text', 'counter') OR NOT regexp_full_match(spelling, '{_MEANINGLESS}'))
            GROUP BY ALL
        ), per_source AS (
            SELECT key, task, count(DISTINCT entity) AS entities FROM keyed GROUP BY ALL
        ), per_value AS (
            SELECT key, max(entities) AS crowd, sum(entities) AS holders, count(*) AS sources FROM per_source GROUP BY ALL
        ), per_field AS (
            SELECT field, count(*) AS stated, avg((crowd = 1)::INTEGER) > 0.9 AND count(*) >= 20 AS telling
            FROM keyed JOIN per_value USING (key) GROUP BY ALL
        )
        SELECT entity, task, field, value, key, crowd, holders, sources, holders / stated AS share,
               if(kind = 'text' AND telling AND crowd = 1 AND length(value) >= 5, 'rare', kind) AS kind,
               (strong OR kind IN ('serial', 'uuid')) AND crowd <= {weights.CROWD} AS decisive
        FROM keyed JOIN per_value USING (key) JOIN per_field USING (field)
        WHERE crowd <= {weights.CROWD} OR kind IN ('text', 'place')
        """,
    )
