"""A saved model at work: what the public `Model`, the server and a cluster's workers all run."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Mask
from ordinate.calibration.calibration import Predictions, calibrate, text_scores
from ordinate.calibration.spread import Uncertainty
from ordinate.encoders.device import choose_device
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.extras import require
from ordinate.features.store import FeatureStore
from ordinate.features.toolkit import Toolkit
from ordinate.inputs.gaps import Gaps
from ordinate.inputs.inputs import Inputs
from ordinate.members.member import announce, margins, read_in_part
from ordinate.model.blanks import without_basis
from ordinate.model.familiarity import Familiarity
from ordinate.model.flags import row_flags
from ordinate.model.folder import SavedModel, load_model
from ordinate.model.rules import apply_rules
from ordinate.model.shift import Shift
from ordinate.outputs.columns import Rated, output_columns
from ordinate.settings.sections import Output
from ordinate.settings.training import Device
from ordinate.sources import StrPath
from ordinate.tables.table import Table


class RatedBatch(NamedTuple):
    columns: list[pl.Series]
    gaps: Gaps
    shift: Shift


class Runtime:
    def __init__(self, saved: SavedModel, device: Device) -> None:
        self.saved = saved
        self.spec = saved.spec
        encoders = {name: FrozenEncoder(each, device) for name, each in saved.encoders.items()}
        tagger = saved.spec.recipe.tagger
        trained = (tagger, saved.tagger) if tagger and saved.tagger else None
        self.toolkit = Toolkit(encoders, device, trained)
        weights = [each.blend.weights for task in self.spec.calibrations for each in task]
        self._weighted: list[int] = np.flatnonzero(np.any(weights, axis=0)).tolist() or [0]
        """The members that some blend uses. An encoder that only the others read is never run."""
        for member in (self.spec.recipe.members[place] for place in self._weighted):
            if member.predicts_with_torch:
                require("torch", f"This model has a {member.kind} member, which")

    @classmethod
    def load(cls, path: StrPath, device: str) -> Self:
        return cls(load_model(Path(path)), choose_device(device))

    def warm_up(self) -> None:
        """Load and compile everything, so that the first real row waits no longer than the rest."""
        self.predict(self.features(Inputs.placeholder(self.spec.inputs)))

    def features(self, inputs: Inputs) -> FeatureStore:
        return FeatureStore(inputs, self.spec.targets, self.toolkit)

    def predict(self, store: FeatureStore) -> tuple[Predictions, Mask]:
        """By the members, blends and decoders; and where an input was read only in part."""
        members = self.spec.recipe.members
        inputs = store.inputs
        rows = np.arange(len(inputs))
        scores = np.zeros((len(rows), len(self.spec.targets), len(members)))
        cuts = {place: store.inputs.cut([]) for place in self._weighted}
        announce(members, store)
        for place in self._weighted if len(rows) else ():
            member = members[place]
            cuts[place] = store.inputs.cut(member.prepare(store))
            by_state = [member.scores(store, rows, state) for state in self.saved.states[place]]
            scores[..., place] = np.mean(by_state, axis=0)
        cut = read_in_part([members[p] for p in cuts], list(cuts.values()), store.inputs.schema)
        return self._calibrated(inputs, scores), inputs.either(cut)

    def _calibrated(self, inputs: Inputs, scores: Floats) -> Predictions:
        calibrations = self.spec.calibrations
        if not inputs.schema.pair:
            return calibrate(calibrations, scores, inputs.task)
        own = inputs.by_side(text_scores(calibrations, scores, inputs.task))
        if inputs.schema.pair.is_alone:
            nothing = np.full(scores.shape[:2], np.nan)
            return Predictions(nothing, nothing, own)
        leads = margins(inputs.by_side(scores))
        return replace(calibrate(calibrations, leads, inputs.of_rows(inputs.task)), scores=own)

    def rate(self, batch: Table, inputs: Inputs, output: Output) -> RatedBatch:
        """The columns of predictions for one batch, of which only the rules' columns are read."""
        spec = self.spec
        store = self.features(inputs)
        predictions, cut = self.predict(store)
        rated = Rated(inputs, spec.targets, spec.calibrations, predictions, spec.spreads)
        predictions = apply_rules(spec.recipe.rules, batch, rated)
        blanks = without_basis(spec.calibrations, inputs)
        baseless = inputs.either(blanks)
        if not output.ratings_only:  # a submission must be full
            predictions = predictions.without(baseless)
            if predictions.scores is not None:
                predictions.scores[inputs.by_side(blanks)] = np.nan
        rated = replace(rated, predictions=predictions, chances=spec.chance_columns(output))
        causes = Counter[str]()
        if output.flags:
            familiarity = Familiarity.of(spec.recipe, spec.inputs)
            unfamiliar, causes = familiarity.unfamiliar(store, self.saved.familiar)
            doubts = Uncertainty(spec.spreads, spec.calibrations).doubts(predictions, rated.task)
            flags = row_flags(inputs, cut, unfamiliar, doubts > spec.doubt_limit)
            rated = replace(rated, flags=flags)
        gaps = Gaps.of(inputs, cut, int(baseless.any(axis=1).sum()))
        shift = Shift.of(inputs, self.saved.familiar, causes)
        return RatedBatch(output_columns(rated, output), gaps, shift)
