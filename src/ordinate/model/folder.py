"""The saved model: JSON and safetensors, and nothing that can name code or another place.

Every path is made from a place in a list, never from a string in the folder.
"""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal, Self

from pydantic import BaseModel, ValidationError, model_validator
from safetensors.numpy import load_file

from ordinate import limits
from ordinate.arrays import Tensors
from ordinate.calibration.calibration import Calibration
from ordinate.calibration.outcomes import outcomes_of
from ordinate.calibration.probabilities import Chances
from ordinate.calibration.spread import Spread
from ordinate.encoders.folder import Encoder
from ordinate.errors import OrdinateError
from ordinate.inputs.inputs import Schema
from ordinate.outputs.chance_columns import ChanceColumns
from ordinate.outputs.columns import output_names
from ordinate.recipe import Recipe
from ordinate.settings.sections import Output, Reading
from ordinate.storage.files import atomic, file_digest, remove, write_tensors

FORMAT: Final = 2
MANIFEST = "model.json"
_TAGGER = "tagger.safetensors"
_FAMILIAR = "familiar.safetensors"


class ModelSpec(BaseModel, frozen=True):
    """All of a model but its arrays."""

    recipe: Recipe
    inputs: Schema
    targets: tuple[str, ...]
    calibrations: tuple[tuple[Calibration, ...], ...]
    spreads: tuple[tuple[Spread, ...], ...]
    doubt_limit: float
    """The doubt above which a row is flagged as uncertain."""
    learned_from: str | None = None
    """The SHA-256 of the rated table, where that was a file."""
    chances: tuple[tuple[Chances, ...], ...] = ()
    """[targets][tasks]. Empty in format 1, and for a target with no levels or very many."""
    cuts: dict[str, str] = {}
    """By target, the lowest rating that passes."""

    @property
    def columns(self) -> list[str]:
        """Those that it reads."""
        return self.columns_for(self.inputs)

    @property
    def least_columns(self) -> list[str]:
        """Those that a table must have. Of a pair, the first text can be scored alone."""
        return self.columns_for(self.inputs.alone)

    def columns_for(self, schema: Schema) -> list[str]:
        entity = self.recipe.columns.entities[:1]
        return list(dict.fromkeys([*schema.columns, *self.rule_columns, *entity]))

    @property
    def rule_columns(self) -> list[str]:
        return [rule.column for rule in self.recipe.rules]

    def chance_columns(self, output: Output) -> list[ChanceColumns]:
        if not output.probabilities:
            return []
        if not self.chances:
            raise OrdinateError(
                "This model was saved before there were --probabilities.\nRefit it."
            )
        if not any(self.chances):
            raise OrdinateError(
                f"--probabilities needs a scale of up to {limits.LEVELS_WITH_CHANCES} levels, and "
                "the model's is finer.\nFit with --cut for the chance of falling below a pass "
                "mark, or use --interval."
            )
        by_target = zip(*self.calibrations, strict=True)
        columns = []
        for name, chances, own in zip(self.targets, self.chances, by_target, strict=True):
            cut = self.cuts.get(name)
            outcomes = outcomes_of([each.decoder.scale for each in own], cut) if chances else None
            columns.append(ChanceColumns(outcomes, chances, own[0].is_logistic))
        return columns

    def output_names(self, output: Output) -> list[str]:
        return output_names(self.targets, output, self.inputs.rivals, self.chance_columns(output))

    def reading(self, given: Reading) -> Reading:
        """How new rows are read: as in the fit, but for what belongs to one file."""
        return self.recipe.reading.changed(sheet=None, encoding=None).overridden_by(given)


class _Manifest(BaseModel, frozen=True):
    format: Literal[1, 2]
    """Format 2 only adds fields, whose defaults are what format 1 meant."""
    model: ModelSpec
    encoders: dict[str, dict[str, str]]
    """By encoder, the SHA-256 of each of its files."""
    members: list[list[str]]
    """By member, the SHA-256 of each of its states."""
    tagger: str | None
    familiar: str

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        model = self.model
        members = model.recipe.members
        shape = [len(model.targets)] * len(model.inputs.tasks)
        blends = {len(each.blend.weights) for task in model.calibrations for each in task}
        has_states = len(self.members) == len(members) and all(self.members)
        has_cells = list(map(len, model.calibrations)) == list(map(len, model.spreads)) == shape
        has_encoders = set(model.recipe.encoder_names) <= set(self.encoders)
        if not (has_states and has_cells and has_encoders and blends <= {len(members)}):
            raise ValueError("its parts do not fit together")
        return self


@dataclass(frozen=True)
class SavedModel:
    spec: ModelSpec
    encoders: Mapping[str, Encoder]
    states: Sequence[Sequence[Tensors]]
    """By member, the states whose scores are averaged."""
    tagger: Tensors | None
    familiar: Tensors
    folder: Path
    fingerprint: str = ""
    """Once it is saved, a hash of everything in it."""


def save_model(model: SavedModel) -> None:
    remove(model.folder)
    with atomic(model.folder) as partial:
        for place, encoder in enumerate(model.encoders.values()):
            _encoder_folder(partial, place).mkdir(parents=True)
            for name, file in encoder.files.items():
                shutil.copyfile(file, _encoder_folder(partial, place) / name)
        manifest = _Manifest(
            format=FORMAT,
            model=model.spec,
            encoders={name: encoder.digests for name, encoder in model.encoders.items()},
            members=[
                [
                    _save(_state_file(partial, member, place), state)
                    for place, state in enumerate(states)
                ]
                for member, states in enumerate(model.states)
            ],
            tagger=_save(partial / _TAGGER, model.tagger) if model.tagger else None,
            familiar=_save(partial / _FAMILIAR, model.familiar),
        )
        contents = json.loads(manifest.model_dump_json())
        text = json.dumps(contents | {"checksum": _checksum(contents)}, separators=(",", ":"))
        (partial / MANIFEST).write_text(text, encoding="utf-8")


def load_model(path: Path) -> SavedModel:
    """Open a model folder, or the run folder that holds one."""
    folder = path if (path / MANIFEST).exists() else path / "model"
    if not (folder / MANIFEST).exists():
        raise OrdinateError(
            f"{path} holds no model.\nGive the --out folder of a finished `ordinate fit`. "
            "If that fit was interrupted, run it again to finish it."
        )
    manifest = _read_manifest(folder)
    encoders = {}
    for place, (name, digests) in enumerate(manifest.encoders.items()):
        encoder = encoders[name] = Encoder.holding(_encoder_folder(folder, place), digests)
        files = [_inside(folder, file) for file in encoder.files.values()]
        for file in files:
            _check_digest(file, encoder.digests[file.name], digests.get(file.name))
    states = [
        [_load(folder, _state_file(folder, member, at), digest) for at, digest in enumerate(each)]
        for member, each in enumerate(manifest.members)
    ]
    tagger = _load(folder, folder / _TAGGER, manifest.tagger) if manifest.tagger else None
    familiar = _load(folder, folder / _FAMILIAR, manifest.familiar)
    fingerprint = file_digest(folder / MANIFEST)
    return SavedModel(manifest.model, encoders, states, tagger, familiar, folder, fingerprint)


def _save(file: Path, tensors: Tensors) -> str:
    write_tensors(file, tensors)
    return file_digest(file)


def _load(folder: Path, file: Path, digest: str) -> Tensors:
    _check_digest(file, file_digest(_inside(folder, file)), digest)
    return load_file(file)


def _read_manifest(folder: Path) -> _Manifest:
    file = _inside(folder, folder / MANIFEST)
    text = file.read_bytes()
    try:
        contents = json.loads(text)
        version = contents["format"]
        newer = version > FORMAT
    except (ValueError, LookupError, TypeError) as error:
        raise _damaged(file, "cannot be read") from error
    if newer:
        raise OrdinateError(
            f"{folder} was saved in format {version} by a newer Ordinate; this one reads up to "
            f"format {FORMAT}.\nUpgrade Ordinate."
        )
    saved = contents.pop("checksum", None)
    _check_digest(file, _checksum(contents), saved)
    try:
        return _Manifest.model_validate_json(text)
    except ValidationError as error:
        raise OrdinateError(
            f"{file} is whole, but this Ordinate cannot read it.\nIf a newer one saved it, upgrade."
        ) from error


def _checksum(contents: object) -> str:
    return hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()


def _encoder_folder(folder: Path, place: int) -> Path:
    return folder / "encoders" / str(place)


def _state_file(folder: Path, member: int, place: int) -> Path:
    return folder / "members" / f"{member}-{place}.safetensors"


def _inside(folder: Path, file: Path) -> Path:
    if not file.resolve().is_relative_to(folder.resolve()):
        raise _damaged(file, "is a link to a place outside the model")
    if not file.is_file():
        raise _damaged(file, "is missing")
    return file


def _check_digest(file: Path, found: str, saved: str | None) -> None:
    if found != saved:
        raise _damaged(file, "is not the file that was saved")


def _damaged(file: Path, problem: str) -> OrdinateError:
    return OrdinateError(f"The model is damaged: {file} {problem}.\nCopy the whole folder again.")
