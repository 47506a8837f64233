"""File formats. Each turns a file into fields; typing, rejects and the ledger are the same for all of them."""

from etltui.sources.formats.base import Opened
from etltui.sources.formats.delimited import Delimited
from etltui.sources.formats.excel import Excel
from etltui.sources.formats.json_records import Json
from etltui.sources.formats.parquet import Parquet

# The first that claims a file reads it.
FORMATS: list[type[Opened]] = [Parquet, Excel, Json, Delimited]
