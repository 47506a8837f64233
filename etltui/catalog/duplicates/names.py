"""Takes each current and source name apart, into the forms in which names are compared."""

from etltui.catalog.values import FILLERS
from etltui.warehouse.db import Db
from etltui.warehouse.sql import literal

# Each spelling of an environment, and the environment that it means.
ENVIRONMENTS = {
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

# Punctuation but for + and #, which tell C++ from C#. Unicode classes would cost a millisecond each to compile.
SEPARATORS = r"[\x00-\x22\x24-\x2a\x2c-\x2f\x3a-\x40\x5b-\x60\x7b-\x7f\x{a0}\x{2010}-\x{2027}]+"

_ENVIRONMENT = "|".join(ENVIRONMENTS)
_IN_HOST = f"(^|[ ;])({_ENVIRONMENT})( |$)"
_IN_DOMAIN = rf"(^|\.)({_ENVIRONMENT})(\.|$)"
_ADDRESS = r"\d+(\.\d+){3}|[0-9a-f]{0,4}(:[0-9a-f]{0,4}){2,7}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def environment(word: str) -> str:
    """SQL for the environment that a lower-case word means, or NULL."""
    return f"{literal(list(ENVIRONMENTS.values()))}[list_position({literal(list(ENVIRONMENTS))}, {word})]"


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
    db.temp(
        "_dup_names",
        rf"""
        WITH named AS (
            SELECT entity, type, task, name FROM _dup_listed WHERE name IS NOT NULL
            UNION
            SELECT entity, type, task, current FROM _dup_listed WHERE current IS DISTINCT FROM name
        ), lowered AS (
            SELECT *, trim(lower(strip_accents(name)), ' .$') AS low FROM named
        ), bare AS (
            SELECT * REPLACE (if(contains(low, '\') AND type = 'system', regexp_replace(low, '^[\w-]+\\([\w.-]+)$', '\1'),
                                 low) AS low),
                   regexp_full_match(low, '{_ADDRESS}') AS is_address
            FROM lowered WHERE NOT list_contains({literal(FILLERS)}, low)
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
            SELECT *, if(contains(spaced, ' ') OR NOT ends_with(spaced, ';') AND contains(spaced, ';'),
                         regexp_extract(spaced, '{_IN_HOST}', 2), '') AS host_env,
                   if(dot > 0, regexp_extract(suffix, '{_IN_DOMAIN}', 2), '') AS domain_env
            FROM spaced
        ), worded AS (
            SELECT *, if(host_env = '', spaced, trim(regexp_replace(spaced, '{_IN_HOST}', '\1'))) AS words FROM placed
        )
        SELECT entity, type, task, name, low, host, suffix, is_address, words, host_env <> '' AS env_in_host,
               replace(spaced, ' ', '') AS label, replace(words, ' ', '') AS core,
               translate(words, '0123456789; ', '') AS stem,
               {environment("if(host_env = '', domain_env, host_env)")} AS env,
               if(domain_env = '', suffix, trim(replace('.' || suffix || '.', '.' || domain_env || '.', '.'), '.')) AS domain
        FROM worded WHERE words <> ''
        """,
    )
