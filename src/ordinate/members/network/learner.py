"""Training and running towers of a pretrained encoder under one head."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module, functional
from torch.nn.utils.rnn import pad_sequence

from ordinate.arrays import Floats, Ints, Tensors, batched, evenly, nested, part
from ordinate.encoders.backbone import load_for_training
from ordinate.encoders.device import is_crowded
from ordinate.encoders.folder import Encoder
from ordinate.encoders.frozen import WINDOW
from ordinate.encoders.tokens import Tokens
from ordinate.encoders.torch_backend import batches_for, padded_tensors
from ordinate.features.blocks import Cells
from ordinate.features.store import FeatureStore
from ordinate.inputs.inputs import Cuts
from ordinate.members.network.lower_states import LowerStates
from ordinate.members.network.sequences import distinct_readings, masked, tower_sequences
from ordinate.members.network.settings import NetworkSettings
from ordinate.members.training_set import TrainingSet
from ordinate.neural.layers import UpperLayers
from ordinate.neural.loop import load_learned, optimise
from ordinate.neural.precision import in_mixed_precision
from ordinate.neural.rater import Rater
from ordinate.neural.token_pools import LearnedPool, MeanPool, Pool, TokenPool, mean_of
from ordinate.progress import progress
from ordinate.settings.training import Crop, Device
from ordinate.tables.names import matching

_ROWS_AT_ONCE = 128
_ROWS_TO_STANDARDISE = 64


@dataclass(frozen=True)
class FineTuner:
    settings: NetworkSettings
    store: FeatureStore

    def prepare(self) -> Cuts:
        cuts = []
        for crop, tower in product(self._crops, self.settings.towers):
            sequences, cut = tower_sequences(self.store, self.settings, tower, crop or tower.crop)
            cuts += cut
            if lower := self.lower_states():
                lower.keep(sequences)
        return cuts

    def train(self, examples: TrainingSet) -> Tensors:
        settings = self.settings
        state = self._cells.learn(self.store, examples.rows)
        features = self._features(examples.rows, state)
        tensor = partial(torch.tensor, dtype=torch.float32, device=self._device)
        targets = tensor(examples.targets)
        weights = tensor(examples.weights / examples.weights.mean())
        towers = [[tower[row] for row in examples.rows] for tower in self._sequences(None)]
        torch.manual_seed(examples.controls.seed)
        rater = self._build(features.shape[1])
        # Start at each target's mean, so that the first steps do not wrench the encoder towards it,
        # and with no random part, which a short run at a low rate would never unlearn.
        means = torch.tensor(examples.means())
        rater.head.bias.data.copy_(means if settings.loss == "mse" else means.logit(eps=1e-3))
        rater.head.weight.data.zero_()
        self._standardise(rater, towers)

        sides = 2 if examples.in_pairs else 1

        def loss(items: Ints, _: float) -> Tensor:
            rows = (sides * items[:, None] + np.arange(sides)).ravel()
            batch = [[tower[row] for row in rows] for tower in towers]
            if settings.mask_share:
                for place, tower in enumerate(batch):
                    seed = int(torch.randint(2**31, ()))
                    batch[place] = masked(tower, settings, self._encoder, seed)
            outputs = self._forward(rater, batch, features[rows])
            if examples.in_pairs:
                outputs, rows = outputs[::2] - outputs[1::2], rows[::2]
            losses = self._losses(outputs, targets[rows], examples.in_pairs)
            return (losses * weights[rows]).mean(dim=1).sum()

        encoders = (each for each in rater.encoders if isinstance(each, UpperLayers))
        depths = {weight: depth for each in encoders for weight, depth in each.depths().items()}
        lengths = np.sum([[len(sequence.ids) for sequence in tower] for tower in towers], axis=0)
        lengths = lengths.reshape(-1, sides).max(axis=1)
        learned = optimise(
            rater, depths, loss, lengths, settings.training, self._device, examples.controls
        )
        measured = {name: each.cpu().numpy() for name, each in rater.pools.named_buffers("pools")}
        return state | nested("network", learned | measured)

    def predict(self, rows: Ints, state: Tensors) -> Floats:
        features = self._features(rows, state)
        rater = self._kept(features.shape[1]).to(self._device)
        load_learned(rater, part("network", state))
        readings = distinct_readings(list(map(self._sequences, self._crops)), rows)
        scores = np.zeros((len(rows), len(self.store.targets)))
        with torch.no_grad(), progress("Predicting", len(readings)) as advance:
            for some in batched(readings, _ROWS_AT_ONCE):
                places = [reading.place for reading in some]
                batch = list(zip(*(reading.towers for reading in some), strict=True))
                outputs = self._forward(rater, batch, features[places])
                outputs = self._as_scores(outputs)
                np.add.at(scores, places, outputs.cpu().numpy() * [[each.share] for each in some])
                advance(len(some))
        if is_crowded(self._device):
            rater.cpu()  # leaves the memory to the next member
        return scores

    def lower_states(self) -> LowerStates | None:
        """The output of the layers that do not learn, if there are any."""
        frozen = self._tuned.start
        if not frozen:
            return None
        running = self.store.toolkit.encoders[self.settings.encoder]
        tokens = max(WINDOW, *(tower.tokens for tower in self.settings.towers))
        backend = running.lower_layers(frozen, tokens)
        key = "lower", self.settings.encoder, frozen, tokens
        return self.store.once(key, lambda: LowerStates(backend, self._encoder.facts.width))

    def _as_scores(self, outputs: Tensor) -> Tensor:
        if self.store.inputs.schema.pair:
            return outputs / 4  # the logistic function's slope, so that a lead is about a share
        return outputs if self.settings.loss == "mse" else outputs.sigmoid()

    def _losses(self, outputs: Tensor, targets: Tensor, are_leads: bool = False) -> Tensor:
        if self.settings.loss == "mse" and not are_leads:
            return (outputs - targets) ** 2
        losses = functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
        if self.settings.loss == "both":
            return losses + (outputs.sigmoid() - targets) ** 2
        return losses

    def _kept(self, features: int) -> Rater:
        """The one module that predicts. Each fold's weights are put into it."""
        networks = self.store.toolkit.networks
        kept_for, rater = networks.get(self.settings, (None, None))
        if kept_for != features:
            rater = self._build(features).eval()
            networks[self.settings] = features, rater
        return cast(Rater, rater)

    def _build(self, features: int) -> Rater:
        settings = self.settings
        encoders = []
        for _ in self._weight_names:
            dropout = settings.training.encoder_dropout
            backbone = load_for_training(self._encoder, dropout, self._device)
            encoders.append(UpperLayers(backbone, self._tuned, settings.training.tune_embeddings))
        names = self.store.targets
        globs = (tower.targets or "*" for tower in settings.towers)
        fed = [{name for glob in each for name in matching(glob, names)} for each in globs]
        feeds = torch.tensor([[name in each for each in fed] for name in names])
        feeds[~feeds.any(dim=1)] = True
        pools = [self._pool() for _ in settings.towers]
        multiply = settings.fusion == "product"
        rater = Rater(encoders, pools, feeds.float(), features, multiply, settings.dropout)
        return rater.to(self._device)

    def _pool(self) -> Pool:
        width = self._encoder.facts.width
        if self.settings.pooling == "first":
            return TokenPool(width, 0 if self._encoder.template.before else -1)  # XLNet's is last
        return LearnedPool(width) if self.settings.pooling == "learned" else MeanPool(width)

    @torch.no_grad()
    def _standardise(self, rater: Rater, towers: Sequence[Sequence[Tokens]]) -> None:
        for encoder, pool, tower in zip(self._encoders(rater), rater.pools, towers, strict=True):
            if isinstance(pool, LearnedPool):
                chunks = self._encoded(encoder, tower[evenly(len(tower), _ROWS_TO_STANDARDISE)])
                pool.standardise(torch.cat([mean_of(layers)[mask] for _, layers, mask in chunks]))

    def _forward(
        self, rater: Rater, towers: Sequence[Sequence[Tokens]], features: Tensor
    ) -> Tensor:
        def each_tower() -> Tensor:
            """[towers, rows, width]"""
            return torch.stack(
                list(map(self._pooled, self._encoders(rater), rater.pools, towers, strict=True))
            )

        return rater(in_mixed_precision(each_tower, self._device).unbind(), features)

    def _pooled(self, encoder: Module, pool: Module, sequences: Sequence[Tokens]) -> Tensor:
        """[sequences, width]"""
        places, pooled = [], []
        for chunk, layers, mask in self._encoded(encoder, sequences):
            places += chunk
            pooled.append(pool(layers, mask))
        return torch.cat(pooled)[np.argsort(places).tolist()]

    def _encoded(
        self, encoder: Module, sequences: Sequence[Tokens]
    ) -> Iterator[tuple[list[int], list[Tensor], Tensor]]:
        """Chunks of like lengths, so that little is padding: their places, top layers and mask."""
        lower = self.lower_states()
        states = lower(sequences) if lower else None
        lengths = [len(each.ids) for each in sequences]
        for chunk in batches_for(encoder, lengths, self._device):
            batch = [sequences[place] for place in chunk]
            ids, types, mask = padded_tensors(batch, self._encoder.facts.pad_id, self._device)
            start = None
            if states:
                rows = (torch.from_numpy(states[place]).to(self._device) for place in chunk)
                start = pad_sequence([row.float() for row in rows], batch_first=True)
            yield chunk, encoder(ids, types, mask, start)[-self.settings.pooled_layers :], mask

    def _encoders(self, rater: Rater) -> list[Module]:
        """Each tower's."""
        names = self._weight_names
        return [rater.encoders[names.index(tower.weights)] for tower in self.settings.towers]

    def _sequences(self, crop: Crop | None) -> list[list[Tokens]]:
        """[towers][rows]. With no `crop`, each tower uses its own."""
        towers = self.settings.towers
        return [tower_sequences(self.store, self.settings, t, crop or t.crop)[0] for t in towers]

    def _features(self, rows: Ints, state: Tensors) -> Tensor:
        return torch.from_numpy(self._cells.matrix(self.store, rows, state)).to(self._device)

    @property
    def _cells(self) -> Cells:
        return Cells(with_features=self.settings.features)

    @property
    def _crops(self) -> Sequence[Crop | None]:
        return self.settings.average_crops or [None]

    @property
    def _weight_names(self) -> list[str]:
        return list(dict.fromkeys(tower.weights for tower in self.settings.towers))

    @property
    def _encoder(self) -> Encoder:
        return self.store.toolkit.encoders[self.settings.encoder].encoder

    @property
    def _device(self) -> Device:
        return self.store.toolkit.device

    @property
    def _tuned(self) -> range:
        return self.settings.tuned_of(self._encoder.facts.layers)
