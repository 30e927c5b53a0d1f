"""Texts that are files of their own: plain text, Markdown and Word."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.errors import OrdinateError
from ordinate.io.input_file import InputFile
from ordinate.tables.names import plain
from ordinate.tables.table import Table, one_file

SUFFIXES = ".txt", ".md", ".docx"
FILE = "file"
"""The column that names the rows of a folder of texts."""

_MOST_BYTES_IN_A_CHARACTER = 4
_MATHS = {"den": "/", "sup": "^", "sub": "_", "rad": "\N{SQUARE ROOT}"}
"""The signs that stand for the layout of an equation."""
_PARTS = " or ".join(["self::w:r", "self::m:t", *(f"self::m:{tag}[.//m:t]" for tag in _MATHS)])
# Word keeps a second copy of a text box for older programs, and of moved words where they were.
_SHOWN = "[not(ancestor::*[local-name() = 'Fallback' or local-name() = 'moveFrom'])]"


@dataclass(frozen=True)
class Documents:
    """A folder's texts, as a table with a row for each."""

    folder: Path
    names: tuple[Path, ...]

    def table(self, column: str, rows: range) -> Table:
        """Its cells name the files, which are read as for any such `column`."""
        names = pl.Series([self.names[row].as_posix() for row in rows], dtype=pl.String)
        frame = pl.DataFrame({FILE: names, column: names})
        files = one_file(str(self.folder / "*"), len(rows))
        return Table(str(self.folder), frame, np.array(rows) + 1, files=files, id=FILE)


def find_document(folder: Path, name: str) -> Path | None:
    """The file that a cell names, as Windows or macOS would find it, if it is inside `folder`."""
    folder = folder.resolve()
    try:
        path = (folder / name.replace("\\", "/")).resolve()
        if path.is_relative_to(folder) and not path.exists():
            (path,) = (
                p.resolve() for p in path.parent.iterdir() if plain(p.name) == plain(path.name)
            )
        is_document = path.suffix.lower() in SUFFIXES and path.is_relative_to(folder)
        return path if is_document and path.is_file() else None
    except OSError, ValueError:
        return None


def read_document(path: Path, encoding: str | None) -> str:
    file = InputFile.at(path)
    if file.suffix == ".docx":
        return _read_word(file)
    most = _MOST_BYTES_IN_A_CHARACTER * limits.TEXT_CHARACTERS
    limits.refuse_over(most, path.stat().st_size, f"Bytes in {path}", "Shorten or split the text.")
    with file.text(encoding) as text:
        return text.read()


def _read_word(file: InputFile) -> str:
    """The body as it reads with all changes accepted: no comment, header or footnote."""
    import docx

    try:
        file.refuse_swelling_archive()
        with file.open() as contents:
            body = docx.Document(contents).element.body
    except OrdinateError:
        raise
    except (BadZipFile, KeyError, ValueError, SyntaxError, zlib.error, EOFError) as error:
        raise file.unreadable("a Word document", error) from error
    lines: dict[Any, list[str]] = {each: [] for each in body.xpath(f".//w:p{_SHOWN}")}
    for part in body.xpath(f".//w:p//*[{_PARTS}]{_SHOWN}[not(ancestor::w:del)]"):
        text = _MATHS.get(part.tag.partition("}")[2]) or part.text or ""
        lines[next(part.iterancestors("{*}p"))].append(text)
    return "\n".join(map("".join, lines.values()))
