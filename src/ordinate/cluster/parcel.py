"""A folder in transit, so that workers need not share the driver's disk."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ordinate.storage.cache import cached_folder


@dataclass(frozen=True)
class Parcel:
    fingerprint: str
    files: dict[str, NDArray[np.uint8]]
    """Arrays, because Ray shares those between a node's workers without copying them."""

    @classmethod
    def of(cls, files: Mapping[str, Path], fingerprint: str) -> Self:
        return cls(fingerprint, {name: np.fromfile(file, np.uint8) for name, file in files.items()})

    @classmethod
    def of_folder(cls, folder: Path, fingerprint: str) -> Self:
        inside = (f for f in folder.rglob("*") if f.resolve().is_relative_to(folder.resolve()))
        files = {f.relative_to(folder).as_posix(): f for f in inside if f.is_file()}
        return cls.of(files, fingerprint)

    def unpacked(self) -> Path:
        """The folder in this node's cache, which the node's workers share."""
        return cached_folder(f"received/{self.fingerprint}", self._write)

    def _write(self, folder: Path) -> None:
        for name, contents in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            contents.tofile(folder / name)
