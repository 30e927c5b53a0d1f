"""The fine-tuned member: towers of a pretrained encoder under one head."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.encoders.backbone import load_for_training
from ordinate.encoders.frozen import WINDOW
from ordinate.encoders.tokens import Tokens
from ordinate.encoders.torch_backend import batches_for, in_mixed_precision, padded_tensors
from ordinate.features.tabular import learn_tabular, tabular_block
from ordinate.members.featuriser import Featuriser
from ordinate.members.lesson import Lesson, nested, part
from ordinate.members.lower_states import LowerStates
from ordinate.members.sequences import distinct_readings, masked, tower_sequences
from ordinate.nets.layers import UpperLayers
from ordinate.nets.rater import Rater, pool
from ordinate.progress import progress
from ordinate.recipe import Crop, Network
from ordinate.tables.targets import matching
from ordinate.training.loop import load_learned, optimise

_PADDING = 0.25
_ROWS_AT_ONCE = 128


@dataclass(frozen=True)
class FineTuned:
    settings: Network
    targets: tuple[str, ...]
    _loaded: dict[int, Rater] = field(default_factory=dict, compare=False)
    """The module that predicts, by its number of features. Each fold's weights are put into it."""

    def prepare(self, featuriser: Featuriser) -> None:
        for crop in self.settings.average_crops or [None]:
            sequences = [each for tower in self._sequences(featuriser, crop) for each in tower]
            if lower := self._lower(featuriser):
                lower.keep(sequences)

    def train(self, featuriser: Featuriser, lesson: Lesson) -> Tensors:
        settings, running = self.settings, featuriser.encoders[self.settings.encoder]
        state = learn_tabular(*self._columns(featuriser, lesson.rows))
        features = self._features(featuriser, lesson.rows, state)
        targets, weights = (
            torch.tensor(each, dtype=torch.float32, device=running.device)
            for each in (lesson.targets, lesson.weights / lesson.weights.mean())
        )
        towers = [
            [tower[row] for row in lesson.rows] for tower in self._sequences(featuriser, None)
        ]
        torch.manual_seed(lesson.job.seed)
        rater = self._build(featuriser, features.shape[1])
        # Start at each target's mean, so that the first steps do not wrench the encoder towards it.
        means = torch.tensor(lesson.means())
        rater.head.bias.data.copy_(means if settings.loss == "mse" else means.logit(eps=1e-3))
        rater.head.weight.data.mul_(0.1)

        def loss(rows: Ints, _: float) -> Tensor:
            batch = [[tower[row] for row in rows] for tower in towers]
            if settings.mask_share:
                batch = [
                    masked(b, settings, running.encoder, int(torch.randint(2**31, ())))
                    for b in batch
                ]
            outputs = self._forward(featuriser, rater, batch, features[rows])
            return (self._losses(outputs, targets[rows]) * weights[rows]).mean(dim=1).sum()

        depths = {
            p: d
            for m in rater.modules()
            if isinstance(m, UpperLayers)
            for p, d in m.depths().items()
        }
        lengths = np.sum([[len(sequence.ids) for sequence in tower] for tower in towers], axis=0)
        learned = optimise(
            rater, depths, loss, lengths, settings.training, running.device, lesson.job
        )
        return state | nested("network", learned)

    def predict(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        features = self._features(featuriser, rows, state)
        if features.shape[1] not in self._loaded:
            self._loaded.clear()
            self._loaded[features.shape[1]] = self._build(featuriser, features.shape[1]).eval()
        rater = self._loaded[features.shape[1]].to(features.device)
        load_learned(rater, part("network", state))
        by_crop = [
            self._sequences(featuriser, crop) for crop in self.settings.average_crops or [None]
        ]
        readings = distinct_readings(by_crop, rows)
        scores = np.zeros((len(rows), len(self.targets)))
        with torch.no_grad(), progress("Predicting", len(readings)) as advance:
            for start in range(0, len(readings), _ROWS_AT_ONCE):
                some = readings[start : start + _ROWS_AT_ONCE]
                places = [reading.place for reading in some]
                batch = list(zip(*(reading.towers for reading in some), strict=True))
                outputs = self._forward(featuriser, rater, batch, features[places])
                outputs = outputs if self.settings.loss == "mse" else outputs.sigmoid()
                np.add.at(scores, places, outputs.cpu().numpy() * [[each.share] for each in some])
                advance(len(some))
        rater.cpu()  # leaves an accelerator's memory to the next member
        return scores

    def _losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self.settings.loss == "mse":
            return (outputs - targets) ** 2
        losses = functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
        return (
            losses + (outputs.sigmoid() - targets) ** 2 if self.settings.loss == "both" else losses
        )

    def _build(self, featuriser: Featuriser, features: int) -> Rater:
        settings, running = self.settings, featuriser.encoders[self.settings.encoder]
        encoders = []
        for _ in self._weight_names:
            backbone = load_for_training(
                running.encoder, settings.training.encoder_dropout, running.device
            )
            encoders.append(
                UpperLayers(backbone, self._frozen(featuriser), settings.training.tune_embeddings)
            )
        feeds = torch.tensor(
            [
                [
                    any(target in matching(glob, self.targets) for glob in tower.targets or "*")
                    for tower in settings.towers
                ]
                for target in self.targets
            ]
        )
        feeds[~feeds.any(dim=1)] = True
        width, multiply = running.encoder.facts.width, settings.fusion == "product"
        return Rater(encoders, feeds.float(), width, features, multiply, settings.dropout).to(
            running.device
        )

    def _forward(
        self,
        featuriser: Featuriser,
        rater: Rater,
        towers: Sequence[Sequence[Tokens]],
        features: Tensor,
    ) -> Tensor:
        def each_tower() -> Tensor:
            """[towers, rows, width]"""
            pooled = [
                self._pooled(
                    featuriser, rater.encoders[self._weight_names.index(tower.weights)], sequences
                )
                for tower, sequences in zip(self.settings.towers, towers, strict=True)
            ]
            return torch.stack(pooled)

        device = featuriser.encoders[self.settings.encoder].device
        outputs: Tensor = rater(in_mixed_precision(each_tower, device).unbind(), features)
        return outputs

    def _pooled(
        self, featuriser: Featuriser, encoder: torch.nn.Module, sequences: Sequence[Tokens]
    ) -> Tensor:
        """[sequences, width], computed in chunks of like lengths so that little is padding."""
        settings, running = self.settings, featuriser.encoders[self.settings.encoder]
        first_token = 0 if running.encoder.template.before else -1  # XLNet's stands last
        lower = self._lower(featuriser)
        states = lower(sequences) if lower else None
        layers = min(
            settings.pooled_layers, running.encoder.facts.layers - self._frozen(featuriser) + 1
        )
        lengths = [len(each.ids) for each in sequences]
        chunks = batches_for(encoder, lengths, running.device, _PADDING)
        pooled = []
        for chunk in chunks:
            ids, types, mask = padded_tensors(
                [sequences[p] for p in chunk], running.encoder.facts.pad_id, running.device
            )
            start = None
            if states:
                rows = [torch.from_numpy(states[place]).float() for place in chunk]
                start = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(running.device)
            outputs = encoder(ids, types, mask, start)[-layers:]
            pooled.append(pool(outputs, mask, first_token if settings.pooling == "first" else None))
        return torch.cat(pooled)[np.argsort(np.concatenate(chunks))]

    @property
    def _weight_names(self) -> list[str]:
        return list(dict.fromkeys(tower.weights for tower in self.settings.towers))

    def _frozen(self, featuriser: Featuriser) -> int:
        return self.settings.training.frozen_of(
            featuriser.encoders[self.settings.encoder].encoder.facts.layers
        )

    def _lower(self, featuriser: Featuriser) -> LowerStates | None:
        running, count = featuriser.encoders[self.settings.encoder], self._frozen(featuriser)
        if not count:
            return None
        tokens = max(WINDOW, *(tower.tokens for tower in self.settings.towers))
        return featuriser.once(
            ("lower", self.settings.encoder, count, tokens),
            lambda: LowerStates(running.lower_layers(count, tokens), running.encoder.facts.width),
        )

    def _sequences(self, featuriser: Featuriser, crop: Crop | None) -> list[list[Tokens]]:
        return [
            tower_sequences(featuriser, self.settings, t, crop or t.crop)
            for t in self.settings.towers
        ]

    def _columns(self, featuriser: Featuriser, rows: Ints) -> tuple[Floats, Ints]:
        """The numbers and categories that the head sees. With several tasks, the task is one."""
        numbers, categories = featuriser.inputs.context(rows)
        if self.settings.features:
            return numbers, categories
        return numbers[:, :0], categories[:, len(featuriser.inputs.schema.categories) :]

    def _features(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Tensor:
        block = tabular_block(*self._columns(featuriser, rows), state)
        return torch.from_numpy(block).to(featuriser.encoders[self.settings.encoder].device)
