"""How each database that a query can go to spells types and values, and makes a table's rows change at once."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Dialect:
    # For warehouse types that it spells otherwise.
    types: dict[str, str]
    # Warehouse SQL that spells the text {0} as a literal.
    text: str
    # The statements that open its transaction.
    begin: list[str] = field(default_factory=list)
    # Counts the tables that {name} names: a literal, in `schema` if that is not NULL; {quoted} is both, as a literal.
    exists: str = ""
    # Likewise, those of them that cannot roll back.
    fragile: str = ""
    # Keeps two writers of {0} from mixing their rows.
    lock: str = ""
    # CREATE TABLE commits, so a new table is filled under another name.
    builds_aside: bool = False
    # The most digits that a decimal column keeps.
    digits: int = 38

    def column_type(self, kind: str) -> str:
        if kind.startswith("DECIMAL") and int(kind[8:].split(",")[0]) > self.digits:
            return self.types["VARCHAR"]
        return self.types.get(kind, kind)

    def literal(self, column: str, kind: str) -> str:
        """Warehouse SQL that spells a column's value. Text is what each database reads most exactly."""
        text = f"CAST({column} AS VARCHAR)"
        if kind == "VARCHAR":
            spelled = self.text.format(column)
        elif kind == "BOOLEAN":
            spelled = text
        else:
            # SQLite can misread the last bit of a double's shortest spelling.
            text = f"printf('%.17g', {column})" if kind == "DOUBLE" and self is _SQLITE else text
            spelled = f"chr(39) || {text} || chr(39)"
        return f"coalesce({spelled}, 'NULL')"


_QUOTED = "replace({0}, chr(39), repeat(chr(39), 2))"
_MYSQL_TABLE = """
    SELECT count(*) FROM information_schema.tables t LEFT JOIN information_schema.engines e USING (engine)
    WHERE table_schema = coalesce({schema}, database()) AND table_name = {name}
"""

_POSTGRES = Dialect(
    {"VARCHAR": "TEXT", "DOUBLE": "DOUBLE PRECISION"},
    rf"'E' || chr(39) || replace(replace({_QUOTED}, '\', '\\'), chr(0), '\000') || chr(39)",
    exists="SELECT count(to_regclass({quoted}))",
    lock="LOCK TABLE {0} IN EXCLUSIVE MODE",
)
_MYSQL = Dialect(
    {"VARCHAR": "LONGTEXT CHARACTER SET utf8mb4", "TIMESTAMP": "DATETIME(6)"},
    f"chr(39) || {_QUOTED} || chr(39)",
    # Unless it is strict, the server cuts a value to fit.
    ["SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES'", "SET NAMES utf8mb4", "SET autocommit = 0"],
    exists=_MYSQL_TABLE,
    fragile=_MYSQL_TABLE + " AND e.transactions = 'NO'",
    builds_aside=True,
)
_SQLITE = Dialect(
    {"VARCHAR": "TEXT"},
    f"chr(39) || replace({_QUOTED}, chr(0), $$' || char(0) || '$$) || chr(39)",
    ["BEGIN IMMEDIATE"],
    exists="SELECT count(*) FROM pragma_table_info({name})",
    digits=15,
)

DIALECTS = {"postgresql": _POSTGRES, "mysql": _MYSQL, "sqlite": _SQLITE}
