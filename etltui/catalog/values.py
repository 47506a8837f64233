"""How identifying values are compared, as SQL."""

from etltui.warehouse.sql import literal

# What inventories and firmware write where they have no value.
FILLERS = (
    "",
    "-",
    "--",
    "?",
    "#n/a",
    "n/a",
    "n.a.",
    "na",
    "null",
    "(null)",
    "none",
    "(none)",
    "unknown",
    "<unknown>",
    "undefined",
    "not available",
    "not applicable",
    "not specified",
    "default string",
    "system serial number",
    "to be filled by o.e.m.",
    "to be filled by o.e.m",
    "00:00:00:00:00:00",
    "00000000-0000-0000-0000-000000000000",
)

_SPACE = literal(" \t\r\n\u00a0")


def trimmed(value: str) -> str:
    return f"trim(CAST({value} AS VARCHAR), {_SPACE})"


def comparable(value: str) -> str:
    """The form in which two values are equal if they differ only in case or surrounding space."""
    return f"lower(nfc_normalize({trimmed(value)}))"


def identifying(value: str) -> str:
    """The trimmed value, or NULL when it is blank or a filler."""
    return f"CASE WHEN {comparable(value)} NOT IN ({', '.join(map(literal, FILLERS))}) THEN {trimmed(value)} END"
