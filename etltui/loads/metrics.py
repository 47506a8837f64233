"""metrics: samples in etl.metrics. It is a fact, keyed by source identity, metric, subobject and time."""

import re

from etltui.loads.fact import Fact
from etltui.model.errors import EtlError
from etltui.model.task import FILE_COLUMN, Column
from etltui.warehouse.sql import ident, idents, literal

_NUMBERS = ("BIGINT", "DOUBLE", "DECIMAL", "BOOLEAN")


class Metrics(Fact):
    @property
    def key(self) -> list[str]:
        return ["ts", "_identity", "metric", "subobject"]

    @property
    def _reshaped(self) -> bool:
        """Then a sample is `_metric`, and `_value` or `_number`."""
        return bool(self.load.values or self.load.attributes)

    def attributes(self) -> dict[str, str]:
        return {name.strip().lower(): f"_attribute {name.strip().lower()}" for name in self.load.attributes}

    def types(self) -> dict[str, Column]:
        load = self.load
        numbers = ["_value" if self._reshaped else load.value, load.duration]
        return {str(load.time): Column("TIMESTAMP")} | {name: Column("DOUBLE") for name in numbers if name}

    def reshape(self, columns: dict[str, str], rows: str) -> str | None:
        """Text is typed afterwards, so that a bad cell costs one sample and not its row."""
        if self.load.attributes:
            return self._part_attributes(columns, rows)
        return self._unpivot(columns, rows) if self.load.values else None

    def _part_attributes(self, columns: dict[str, str], rows: str) -> str:
        metric, value = (f"{ident(str(name))}::VARCHAR" for name in (self.load.metric, self.load.value))
        name = f"lower(trim({metric}))"
        texts = [
            f"if({name} = {literal(field)}, coalesce({value}, ''), NULL) AS {ident(column)}"
            for field, column in self.attributes().items()
        ]
        sample = f"if(list_contains({literal(list(self.attributes()))}, {name}), NULL, {ident(str(self.load.value))})"
        typed = columns[str(self.load.value)].startswith(_NUMBERS)
        return f"""
            SELECT {idents(columns)}, {", ".join(texts)}, _src, _pos, {metric} AS _metric,
                   {"NULL" if typed else sample}::VARCHAR AS _value, {sample if typed else "NULL"}::DOUBLE AS _number
            FROM {rows}
        """

    def _unpivot(self, columns: dict[str, str], rows: str) -> str:
        wide = self._all(columns) if self.load.values == ["all"] else self.load.values
        is_number = [columns[name].startswith(_NUMBERS) for name in wide]
        texts = ["NULL" if typed else f"{ident(name)}::VARCHAR" for name, typed in zip(wide, is_number, strict=True)]
        numbers = [f"{ident(name)}::DOUBLE" if typed else "NULL" for name, typed in zip(wide, is_number, strict=True)]
        return f"""
            FROM (
                SELECT {idents([name for name in columns if name not in wide])}, _src, _pos,
                       unnest({literal(wide)}) AS _metric,
                       unnest([{", ".join(texts)}]::VARCHAR[]) AS _value,
                       unnest([{", ".join(numbers)}]::DOUBLE[]) AS _number
                FROM {rows}
            ) WHERE _number IS NOT NULL OR trim(_value) <> ''
        """

    def _all(self, columns: dict[str, str]) -> list[str]:
        """Every column that has no other job and is not declared as something else than a number."""
        source = self.task.source
        taken = [FILE_COLUMN, *re.compile(source.name_pattern or "").groupindex]
        taken += [name for _, name in self.task.column_uses()]
        taken += [name for name, column in source.columns.items() if column.type == "VARCHAR"]
        folded = {name.casefold() for name in taken}
        wide = [n for n, kind in columns.items() if n.casefold() not in folded and kind not in ("DATE", "TIMESTAMP")]
        if not wide:
            raise EtlError.of(self.task.fault("load.values", "'values: all' finds no column to take values from"))
        return wide

    def required(self) -> dict[str, str]:
        load = self.load
        stored = self.stored({})
        rules = {f"{stored['ts']} IS NULL": f"{load.time} is empty"}
        if not load.values:
            rules[f"coalesce({stored['metric']}, '') = ''"] = f"{load.metric} is empty"
            rules[f"({stored['value']} IS NULL AND NOT {self.describes_only()})"] = f"{load.value} is empty"
        return rules | {f"NOT isfinite({stored['value']})": "the value is not a finite number"}

    def stored(self, columns: dict[str, str]) -> dict[str, str]:
        load = self.load
        return {
            "ts": f"{ident(str(load.time))}::TIMESTAMP",
            "metric": "_metric" if self._reshaped else f"{ident(str(load.metric))}::VARCHAR",
            # Empty rather than NULL, so that keys join by `=`. The view shows NULL.
            "subobject": f"coalesce({ident(load.subobject)}::VARCHAR, '')" if load.subobject else "''",
            "value": "coalesce(_number, _value)" if self._reshaped else f"{ident(str(load.value))}::DOUBLE",
            "duration": f"{ident(load.duration) if load.duration else 'NULL'}::DOUBLE",
        }
