"""Takes each current and source name apart, into the forms in which names are compared."""

from etltui.catalog.duplicates import weights
from etltui.catalog.values import FILLERS
from etltui.warehouse.db import Db
from etltui.warehouse.sql import literal

# Each spelling of an environment, and the environment that it means.
_ENVIRONMENTS = {
    spelling: spellings[0]
    for spellings in (
        ("prod", "prd", "production"),
        ("test", "tst", "testing"),
        ("dev", "development"),
        ("staging", "stage", "stg"),
        ("preprod",),
        ("uat",),
        ("qa",),
        ("sandbox", "sbx"),
    )
    for spelling in spellings
}

# Punctuation but for + and #, which tell C++ from C#. A Unicode class would be slow to compile.
SEPARATORS = r"[\x00-\x22\x24-\x2a\x2c-\x2f\x3a-\x40\x5b-\x60\x7b-\x7f\x{a0}\x{2010}-\x{2027}]+"

# What a machine is called until someone names it.
_DEFAULTS = ("localhost", "ubuntu", "debian", "fedora", "centos", "raspberrypi")

_IN_HOST = f"(^|[ ;])({'|'.join(_ENVIRONMENTS)})( |$)"
_IN_DOMAIN = rf"(^|\.)({'|'.join(_ENVIRONMENTS)})(\.|$)"
_ADDRESS = r"\d+(\.\d+){3}|[0-9a-f]{0,4}(:[0-9a-f]{0,4}){2,7}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"

# The rows of `_dup_names` that say something about which thing is meant.
NAMES = "names AS NOT MATERIALIZED (SELECT rowid AS id, * FROM _dup_names WHERE is_name)"


def environment(word: str) -> str:
    """SQL for the environment that a lower-case word means, or NULL."""
    return f"{literal(list(_ENVIRONMENTS.values()))}[list_position({literal(list(_ENVIRONMENTS))}, {word})]"


def read_names(db: Db) -> None:
    """Leaves `_dup_listed`, a row per identity of each candidate, and `_dup_names`.

    For `NY_Web007-prod.dc1.example.com`, `words` is `ny web7;`, `label` is `nyweb7;prod`, `core` is `nyweb7;`,
    `stem` is `nyweb`, `env` is `prod` and `domain` is `dc1.example.com`.
    """
    db.temp(
        "_dup_listed",
        """
        -- An entity that no task feeds is a source of its own.
        SELECT e.id AS entity, e.type, e.name AS current, coalesce(i.task, -e.id) AS task, i.name, i.id AS identity
        FROM state.entities e LEFT JOIN state.identities i ON i.entity = e.id
        WHERE e.alive AND e.merged_into IS NULL AND NOT e.dismissed
        """,
    )
    # No WHERE on a computed column: DuckDB would push it down and run each regular expression several times.
    db.temp(
        "_dup_names",
        rf"""
        WITH named AS (
            SELECT entity, type, task, name FROM _dup_listed WHERE name IS NOT NULL
            UNION
            SELECT entity, type, task, current FROM _dup_listed WHERE current IS DISTINCT FROM name
        ), lowered AS (
            SELECT *, trim(lower(strip_accents(name)), ' .$') AS written FROM named
        ), bare AS (
            SELECT *, regexp_full_match(written, '{_ADDRESS}') AS is_address,
                   if(type = 'system' AND contains(written, '\'),
                      regexp_replace(written, '^[\w-]+\\([\w.-]+)$', '\1'), written) AS low
            FROM lowered
        ), dotted AS (
            SELECT *, if(type = 'system' AND contains(low, '.') AND regexp_full_match(low, '[\w-]+(\.[a-z][\w-]*)+'),
                         instr(low, '.'), 0) AS dot
            FROM bare
        ), split AS (
            SELECT *, if(dot > 0, left(low, dot - 1), low) AS host, if(dot > 0, substr(low, dot + 1), '') AS suffix
            FROM dotted
        ), spaced AS (
            -- A number loses its padding and gains an end, so that web1-1 is not web11.
            SELECT *, regexp_replace(trim(regexp_replace(replace(host, '&', ' and '), '{SEPARATORS}', ' ', 'g')),
                                     '0*(\d+)', '\1;', 'g') AS spaced
            FROM split
        ), placed AS (
            SELECT *, regexp_extract(spaced, '{_IN_HOST}', 2) AS word,
                   if(dot > 0, regexp_extract(suffix, '{_IN_DOMAIN}', 2), '') AS domain_env,
                   word NOT IN ('', spaced) AS env_in_host
            FROM spaced
        ), worded AS (
            SELECT *, if(env_in_host, trim(regexp_replace(spaced, '{_IN_HOST}', '\1')), spaced) AS words FROM placed
        )
        SELECT entity, type, task, name, low, host, suffix, words, env_in_host, is_address,
               NOT (is_address OR words = '' OR list_contains({literal(FILLERS)}, low)
                    OR type = 'system' AND list_contains({literal(_DEFAULTS)}, words)
                    OR count(*) OVER (PARTITION BY hash(type, task, low)) > {weights.CROWD}) AS is_name,
               replace(spaced, ' ', '') AS label, replace(words, ' ', '') AS core,
               translate(words, '0123456789; ', '') AS stem,
               {environment("if(env_in_host, word, domain_env)")} AS env,
               trim(replace('.' || suffix || '.', '.' || domain_env || '.', '.'), '.') AS domain
        FROM worded
        """,
    )
