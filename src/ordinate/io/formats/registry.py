"""The file formats, for reading, for writing and for folders of shards."""

from pathlib import PurePath

from ordinate.io.compression import suffixes_of
from ordinate.io.formats import delimited, json_rows, parquet, sheets
from ordinate.io.formats.format import Format

_FORMATS = (
    delimited.CSV,
    delimited.TSV,
    json_rows.LINES,
    json_rows.ARRAY,
    parquet.FORMAT,
    sheets.FORMAT,
)

WRITABLE = {suffix: each for each in _FORMATS for suffix in each.suffixes}
READABLE = WRITABLE | {suffix: each for each in _FORMATS for suffix in each.also_reads}
USUAL = [each.suffixes[0] for each in _FORMATS]
"""One extension of each, for messages."""


def format_of(path: PurePath, formats: dict[str, Format]) -> Format | None:
    suffix, compression = suffixes_of(path)
    found = formats.get(suffix)
    return found if found and (found.is_text or not compression) else None
