"""Reads strong fields and attributes: what kind of value each is, its one spelling, and how rare it is."""

from etltui.catalog.duplicates import weights
from etltui.catalog.duplicates.names import SEPARATORS, environment
from etltui.catalog.values import FILLERS, comparable
from etltui.warehouse.db import Db
from etltui.warehouse.sql import literal

_SERIAL_FIELD = "s/?n|(system.?|hw.?|hardware.?)?serial.?(n[or]|num|number)?|service.?tag"
_MAC_FIELD = "(^|[^a-z])(mac($|[^h])|hw.?addr|ether)"
# These hold dotted numbers that are not the entity's own address.
_NO_ADDRESS_FIELD = "version|firmware|bios|kernel|release|gateway|subnet|mask|dns|ntp"

_IP = r"(::ffff:)?\d{1,3}(\.\d{1,3}){3}(/\d+|:\d+)?|(([0-9a-f]+:){7}[0-9a-f]+|[0-9a-f:]*::[0-9a-f:]*)(/\d+|%\w+)?"
_MAC = "[0-9a-f]{1,2}([:-][0-9a-f]{1,2}){5}|[0-9a-f]{4}([.-][0-9a-f]{4}){2}|[0-9a-f]{6}-[0-9a-f]{6}"
_UUID = r"\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?|vmware-[0-9a-f -]+"
_ADDRESSES = r"(([0-9a-f]*[.:-]){2,}[0-9a-f/]+([,; ]+|$)){2,}"

# Values of the right shape that many machines have: blank firmware, loopback, link-local.
_MEANINGLESS = r"0+|f{6,}|x{4,}|0?1234567890?|(0|127|169\.254|255)\.[\d.]+|(0:){7}[01]"

_STATED = """
    listed AS (
        SELECT l.entity, l.type, l.task, i.strong, i.attributes::MAP(VARCHAR, VARCHAR) AS attributes
        FROM _dup_listed l JOIN state.identities i ON i.id = l.identity
    ), stated AS (
        SELECT entity, type, task, unnest(map_keys(strong)) AS field, unnest(map_values(strong)) AS value,
               true AS strong
        FROM listed
        UNION ALL
        SELECT entity, type, task, lower(unnest(map_keys(attributes))), unnest(map_values(attributes)), false
        FROM listed
        UNION ALL
        SELECT entity, type, task, 'name', name, false FROM _dup_names WHERE is_address
    )
"""

_SHAPED = rf"""
    lowered AS (
        SELECT *, {comparable("value")} AS whole, regexp_full_match(field, '{_SERIAL_FIELD}') AS is_serial FROM stated
    ), single AS (
        SELECT *, unnest(if(regexp_full_match(whole, '{_ADDRESSES}') AND regexp_matches(whole, '[,; ]'),
                            regexp_split_to_array(whole, '[,; ]+'), [whole])) AS low
        FROM lowered
    ), shaped AS (
        SELECT *, CASE
            WHEN list_contains({literal(FILLERS)}, low) THEN NULL
            WHEN regexp_full_match(low, '{_IP}') AND NOT regexp_matches(field, '{_NO_ADDRESS_FIELD}') THEN 'ip'
            WHEN regexp_full_match(low, '{_MAC}') AND NOT is_serial THEN 'mac'
            WHEN length(low) = 12 AND regexp_matches(field, '{_MAC_FIELD}') THEN 'mac'
            WHEN length(low) >= 32 AND regexp_full_match(low, '{_UUID}')
                AND (strong OR is_serial OR contains(field, 'uid') OR field = 'name') THEN 'uuid'
            WHEN is_serial THEN 'serial'
            WHEN strong OR field LIKE 'asset%tag' THEN if(regexp_full_match(low, '\d{{1,6}}'), 'counter', 'key')
            WHEN field IN ('env', 'environment') AND {environment("low")} IS NOT NULL THEN 'place'
            ELSE 'text'
        END AS kind
        FROM single
    )
"""

_SPELLED = rf"""
    spelled AS (
        SELECT entity, type, task, value, strong, kind,
               CASE WHEN is_serial THEN 'serial' WHEN kind = 'place' THEN 'environment' ELSE field END AS field,
               CASE
                   WHEN kind IN ('key', 'counter') THEN low
                   WHEN kind IN ('text', 'serial') THEN regexp_replace(low, '{SEPARATORS}', '', 'g')
                   WHEN kind = 'ip' AND contains(low, '.')
                       THEN regexp_replace(regexp_extract(low, '\d+\.[\d.]+'), '\b0+(\d)', '\1', 'g')
                   WHEN kind = 'ip' THEN regexp_replace(trim(replace(
                       regexp_replace(low, '[/%].*', ''), '::',
                       ':' || repeat('0:', 8 - len(regexp_extract_all(low, '(^|:)\w')))), ':'), '\b0+(\w)', '\1', 'g')
                   WHEN kind = 'mac'
                       THEN translate(if(length(low) = 17, low, regexp_replace(low, '\b(\w)\b', '0\1', 'g')), ':.-', '')
                   -- Firmware and hypervisors disagree on the byte order of a UUID's first half, so that is sorted.
                   WHEN kind = 'uuid' THEN array_to_string(list_sort(regexp_extract_all(
                       replace(low, 'vmware', ''), '\w\w')[:8]), '') || right(translate(low, '{{}}- ', ''), 16)
                   WHEN kind = 'place' THEN {environment("low")}
               END AS spelling
        FROM shaped
    )
"""

# A name also says where a thing is: db1.prod is not db1.test, nor db1.ny.example.com db1.ldn.example.com.
_PLACES = """
    places AS (
        SELECT entity, type, task, env AS value, false, 'place', 'environment', env
        FROM _dup_names WHERE env IS NOT NULL
        UNION ALL
        SELECT entity, type, task, domain, false, 'place',
               'domain ' || substr(domain, instr(domain || '.', '.')), domain
        FROM _dup_names WHERE NOT list_contains(['', 'local', 'localdomain', 'lan', 'internal', 'corp', 'home'], domain)
    )
"""


def read_fields(db: Db) -> None:
    """Leaves `_dup_values`, a row per entity, task, field and value.

    Equal values have one `key`. `crowd` is the most entities that have the value in any one source, `sources` has a
    bit for each source that uses it, and `share` is its part of the field's values. Two entities that differ in a
    `decisive` field are two things.
    """
    db.temp(
        "_dup_values",
        f"""
        WITH {_STATED}, {_SHAPED}, {_SPELLED}, {_PLACES}, keyed AS MATERIALIZED (
            SELECT entity, task, field, kind, value, strong,
                   -- Addresses and UUIDs mean the same under any field name.
                   if(kind IN ('ip', 'mac', 'uuid'), kind, field) AS topic,
                   if(spelling <> ''
                      AND (kind IN ('text', 'counter') OR NOT regexp_full_match(spelling, '{_MEANINGLESS}')),
                      hash(concat(type, ' ', topic, ' ', spelling)), NULL) AS key
            FROM (FROM spelled UNION ALL FROM places)
        ), kept AS MATERIALIZED (
            SELECT entity, task, field, kind, topic, key, min(value) AS value, bool_or(strong) AS strong
            FROM keyed GROUP BY ALL
        ), per_source AS (
            SELECT key, task, count(DISTINCT entity) AS entities FROM kept GROUP BY ALL
        ), per_value AS (
            SELECT key, max(entities) AS crowd, sum(entities)::BIGINT AS holders,
                   bit_or(1::BIGINT << (abs(task) % 62)) AS sources
            FROM per_source GROUP BY ALL
        ), counted AS (
            SELECT *, count(*) OVER fields AS stated, count_if(crowd = 1) OVER fields AS unshared
            FROM kept JOIN per_value USING (key) WINDOW fields AS (PARTITION BY field)
        )
        SELECT entity, task, field, topic, value, key, crowd, holders, holders / stated AS share,
               -- Two sources may each have a DNS domain for the same machines, but it takes a sample to see that.
               if(field = 'environment' OR kind = 'place' AND holders < {weights.SAMPLE}, -1, sources) AS sources,
               -- A field whose values hardly ever repeat serves as an identifier, whatever it is called.
               if(kind = 'text' AND crowd = 1 AND length(value) >= 5
                  AND unshared > greatest(0.9 * stated, {weights.SAMPLE}), 'rare', kind) AS kind,
               strong OR kind IN ('serial', 'uuid') AS decisive
        FROM counted WHERE crowd <= {weights.CROWD} OR kind IN ('text', 'place')
        """,
    )
