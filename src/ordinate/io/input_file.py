"""A file to read, which may be compressed, or be standard input."""

import atexit
import io
import json
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import BinaryIO, Self, TextIO

from ordinate import limits
from ordinate.errors import OrdinateError
from ordinate.io.compression import suffixes_of, unpacking

_BLOCK_BYTES = 1 << 20
_START_BYTES = 4096


@dataclass(frozen=True)
class InputFile:
    path: Path
    name: str
    """For messages."""
    suffix: str
    """That of its format, in lower case."""
    compression: str = ""

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(path, str(path), *suffixes_of(path))

    def open(self) -> BinaryIO:
        return unpacking(self.path, self.compression) if self.compression else self.path.open("rb")

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[TextIO]:
        encoding = encoding or self._unicode()
        try:
            with io.TextIOWrapper(self.open(), encoding, newline="") as file:
                yield file
        except UnicodeError as error:
            raise OrdinateError(
                f"{self.name} is not {encoding} text ({error}).\n"
                "Unpack it, save it as UTF-8, or name its encoding: "
                "Excel for Windows in Western languages writes --encoding=cp1252."
            ) from error

    def start(self) -> str:
        """Its first characters that are not blank."""
        with self.open() as file:
            return file.read(_START_BYTES).decode(self._unicode(), errors="ignore").lstrip()

    def blocks(self) -> Iterator[bytes]:
        """All its bytes, unpacked. One that is damaged, or swells too far, is refused."""
        packed = self.path.stat().st_size
        unpacked = 0
        with self.open() as file:
            while block := self._block_of(file):
                unpacked += len(block)
                limits.refuse_swelling(self.name, packed, unpacked)
                yield block

    def refuse_swelling_archive(self) -> None:
        """Workbooks and Word's documents are zip archives."""
        if zipfile.is_zipfile(self.path):
            with zipfile.ZipFile(self.path) as archive:
                unpacked = sum(each.file_size for each in archive.infolist())
            limits.refuse_swelling(self.name, self.path.stat().st_size, unpacked)

    def unreadable(self, kind: str, error: Exception) -> OrdinateError:
        cause = str(error).partition("\n")[0]
        return OrdinateError(
            f"{self.name} cannot be read as {kind}: {cause}\nSave or export it again."
        )

    def _block_of(self, file: BinaryIO) -> bytes:
        try:
            return file.read(_BLOCK_BYTES)
        except Exception as error:  # each kind of compression has errors of its own
            raise self.unreadable(f"a {self.compression or self.suffix} file", error) from error

    def _unicode(self) -> str:
        with self.open() as file:
            return json.detect_encoding(file.read(4))


def standard_input() -> InputFile:
    """It is JSON if it starts like that, and otherwise CSV."""
    return _saved(sys.stdin.buffer)


@cache
def _saved(stream: BinaryIO) -> InputFile:
    """A table is read more than once, and a stream cannot be."""
    with tempfile.NamedTemporaryFile(prefix="ordinate-", delete=False) as copy:
        file = InputFile(Path(copy.name), "standard input", ".csv")
        atexit.register(file.path.unlink, missing_ok=True)
        shutil.copyfileobj(stream, copy)
    return replace(file, suffix=".json") if file.start().startswith(("{", "[")) else file
