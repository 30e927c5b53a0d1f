"""From inputs to predictions, by a saved model's members, blends and decoders."""

import numpy as np

from ordinate.arrays import Mask
from ordinate.decoders.calibration import Predictions, calibrate
from ordinate.decoders.spread import Uncertainty
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.inference.flags import row_flags
from ordinate.members.code_finder import code_finder
from ordinate.members.familiarity import Familiarity
from ordinate.members.featuriser import Featuriser
from ordinate.members.member import Member
from ordinate.recipe import Device
from ordinate.store.model_folder import SavedModel
from ordinate.tables.inputs import Inputs


class Engine:
    def __init__(self, saved: SavedModel, device: Device) -> None:
        blueprint = self.blueprint = saved.blueprint
        self.uncertainty = Uncertainty(blueprint.spreads, blueprint.calibrations)
        self.saved, self.device = saved, device
        self.members = [
            Member(each, blueprint.inputs, blueprint.targets) for each in blueprint.recipe.members
        ]
        self._encoders = {
            name: FrozenEncoder(each, device) for name, each in saved.encoders.items()
        }
        self.code_finder = code_finder(blueprint.recipe.tagger, saved.tagger, self._encoders)

    def warm_up(self) -> None:
        """Load and compile everything, so that the first real row waits no longer than the rest."""
        self.predict(self.featurise(Inputs.placeholder(self.blueprint.inputs)))

    def featurise(self, inputs: Inputs) -> Featuriser:
        return Featuriser(inputs, self._encoders, None, self.code_finder, self.device)

    def predict(self, featuriser: Featuriser) -> Predictions:
        rows = np.arange(len(featuriser.inputs))
        scores = np.empty((len(rows), len(self.blueprint.targets), len(self.members)))
        for place, (member, states) in enumerate(zip(self.members, self.saved.states, strict=True)):
            if len(rows):
                member.learner.prepare(featuriser)
                scores[..., place] = np.mean(
                    [member.predict(featuriser, rows, each) for each in states], axis=0
                )
        return calibrate(self.blueprint.calibrations, scores, featuriser.inputs.task)

    def flags(self, featuriser: Featuriser, predictions: Predictions) -> dict[str, Mask]:
        inputs, familiarity = (
            featuriser.inputs,
            Familiarity.of(self.blueprint.recipe, self.blueprint.inputs),
        )
        unfamiliar = familiarity.unfamiliar(featuriser, self.saved.familiar if len(inputs) else {})
        uncertain = self.uncertainty.doubts(predictions, inputs.task) > self.blueprint.doubt_limit
        return row_flags(inputs, featuriser.cut, unfamiliar, uncertain)
