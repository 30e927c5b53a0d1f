"""A `--text` column, whose cells are texts, chats, or the names of files that hold texts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ordinate.errors import listed, quoted
from ordinate.inputs.inputs import Schema
from ordinate.io.documents import SUFFIXES, find_document, read_document
from ordinate.progress import note, progress
from ordinate.tables.fields import may_nest, structures
from ordinate.tables.mixed import json_column, python_values
from ordinate.tables.table import Table
from ordinate.tables.transcripts import WITH_THE_WHOLE, in_parts, is_transcript, parts_needed, whole

_PATH = re.compile(
    r"(?i)(\S{1,200} ){0,3}\S{1,200}\.(txt|md|docx?|odt|rtf|pdf)|(?!\w+://)\S{0,200}[/\\][\w-]+\.[a-z]{1,5}"
)
_LONGEST_PATH = 1000
_ROWS_LOOKED_AT = 1000
_MOSTLY = 0.8
_BY_CHANCE = 0.05
"""The share of texts that may happen to be the name of a file beside their table."""


def with_texts_of(schema: Schema, table: Table, names: Sequence[str]) -> Schema:
    """Settle which of a rated table's text columns are chats."""
    texts = list(dict.fromkeys(map(table.column, names)))
    texts = [name for name in texts if name not in schema.rivals] + list(schema.rivals[:1])
    chats = tuple(name for name in texts if _holds_chats(table, name))
    parts = 1
    if chats and chats[-1] == texts[-1]:
        rated = schema.rivals or texts[-1:]
        parts = parts_needed([chat for name in rated for chat in _chats(table, name)])
        names = ["whole", "turns before"] if parts == WITH_THE_WHOLE else ["other turns"]
        texts[-1:-1] = [f"{texts[-1]} ({name})" for name in names]
        note(f"{texts[-1]} holds chats. Each one's last reply is read apart from what led to it.")
    return replace(schema, texts=tuple(texts), transcripts=chats, chat_parts=parts)


def read_texts(table: Table, schema: Schema, of_files: Sequence[str]) -> list[list[str]]:
    """[texts][rows]. `of_files` are the columns that name files."""
    texts = []
    for name in schema.text_columns:
        if name in of_files:
            parts = [_documents(table, name)]
        elif name not in (schema.transcripts or ()):
            if schema.transcripts is not None:
                _refuse_structures(table, name)
            texts.append(table.texts(name))
            continue
        elif name == schema.texts[-1]:
            rows = [in_parts(each, schema.chat_parts) for each in _chats(table, name)]
            parts = [[row[part] for row in rows] for part in range(schema.chat_parts)]
        else:
            parts = [list(map(whole, _chats(table, name)))]
        texts += [table.as_texts(name, json_column(name, each)) for each in parts]
    return texts


def columns_of_files(table: Table, schema: Schema) -> list[str]:
    """Judged by a table's first rows."""
    head = table.take(np.arange(min(len(table), _ROWS_LOOKED_AT)))
    chats = set(schema.transcripts or ())
    if chats.intersection(schema.rivals):
        chats.update(schema.rivals)
    return [name for name in schema.text_columns if name not in chats and _names_files(head, name)]


def _names_files(table: Table, name: str) -> bool:
    """One answer may well end in a file's name. A column of them is no answers."""
    given = {row: text for row, text in enumerate(table.keys(name, nested=True)) if text}
    names = {row: text for row, text in given.items() if text[-5:].lower().endswith(SUFFIXES)}
    found = sum(bool(_document(table, row, text)) for row, text in names.items())
    paths = [text for text in given.values() if _PATH.fullmatch(text)]
    if found > _BY_CHANCE * len(given):
        return True
    mostly = max(len(paths), len(names)) > _MOSTLY * len(given)
    return mostly and (len(given) > 2 or any(re.match(r"\S*[/\\]", each) for each in paths))


def _document(table: Table, row: int, cell: str) -> Path | None:
    file = table.file_of(row)
    return find_document(Path(file).parent, cell) if file and len(cell) < _LONGEST_PATH else None


def _documents(table: Table, name: str) -> list[str]:
    cells = table.cells(name).fill_null("").to_list()
    paths = [_document(table, row, cell) if cell else None for row, cell in enumerate(cells)]
    lacking = np.array([bool(cell) and not path for cell, path in zip(cells, paths, strict=True)])
    if lacking.any() and not table.file_of(int(lacking.argmax())):
        remedy = "Files are read only for a table that is a file. Give the texts themselves."
        raise table.mistake(lacking, name, "is the path of a file", remedy)
    if lacking.any():
        problem = f"is no {listed(SUFFIXES, separator=' or ')} file in the table's folder"
        remedy = (
            "Give its path from that folder, which it may not leave, or empty the cell. "
            "A column holds files or texts, and not both."
        )
        raise table.mistake(lacking, name, problem, remedy)
    texts: dict[Path | None, str] = {None: ""}
    with progress("Reading the files", len(set(paths))) as advance:
        for path in filter(None, dict.fromkeys(paths)):
            texts[path] = read_document(path, table.reading.encoding)
            advance(1)
    return [texts[path] for path in paths]


def _holds_chats(table: Table, name: str) -> bool:
    """A text may itself be the JSON of a chat, so there most of them must be."""
    column = table.frame[name]
    if not may_nest(column):
        return False
    if any(map(is_transcript, python_values(column))):
        return True
    values = [each for each in structures(column) if each]
    return sum(map(is_transcript, values)) > len(values) / 2


def _chats(table: Table, name: str) -> list[Any]:
    chats = [each or [] for each in structures(table.frame[table.column(name)])]
    if (wrong := np.array([each != [] and not is_transcript(each) for each in chats])).any():
        remedy = 'Give the whole chat, like [{"role": "user", "content": "..."}, ...].'
        raise table.mistake(wrong, name, "is not a list of messages", remedy)
    return chats


def _refuse_structures(table: Table, name: str) -> None:
    column = table.frame[table.column(name)]
    if column.dtype.is_nested() and any(found := list(map(is_transcript, python_values(column)))):
        problem = f"is a chat, and the model learned {quoted(name)} from plain texts"
        raise table.mistake(np.array(found), name, problem, "Give the text, or fit on chats.")
    table.refuse_nested(name, "text")
