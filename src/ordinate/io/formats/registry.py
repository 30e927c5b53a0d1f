"""The file formats, for reading, for writing and for folders of shards."""

from ordinate.io.formats import delimited, json_lines, parquet, sheets

_FORMATS = delimited.CSV, delimited.TSV, json_lines.FORMAT, parquet.FORMAT, sheets.FORMAT

READABLE = {suffix: each for each in _FORMATS for suffix in each.suffixes}
WRITABLE = {each.suffixes[0]: each for each in _FORMATS}
