"""Training and running the history network, with noisy labels and mixup if asked."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ordinate.arrays import Floats, Ints, Tensors, nested, part
from ordinate.events.histories import numbered_runs
from ordinate.features.blocks import Cells
from ordinate.features.store import FeatureStore
from ordinate.members.history.layout import Layout
from ordinate.members.history.network import Batch, HistoryNetwork, Sizes
from ordinate.members.history.packing import BLANK, Packer
from ordinate.members.history.settings import LEAST_STEPS, TEACHER_FOLDS, HistorySettings
from ordinate.members.training_set import TrainingSet
from ordinate.neural.loop import load_learned, optimise
from ordinate.settings.training import Training

_CONTEXT = Cells(prefix="context")
_NOISE_SCHEDULE = ((0, 50 / 85, 1), (0, 0.5, 0.15))
"""The teacher's share of the labels over the course of training."""
_MOST_LEVELS = 11
_SQUARED_ERROR = 8
"""Its weight beside cross-entropy, which by itself knows nothing of the levels' order."""
_FORGOTTEN = 0.2
"""The share of categories that training takes for unknown, so that new ones have a meaning."""
_RENEWED = 0.15
"""The share of the rows for which all of a column is, as with another year's item ids."""
_EVENTS_AT_ONCE = 100_000


@dataclass(frozen=True)
class HistoryLearner:
    settings: HistorySettings
    store: FeatureStore

    def train(self, examples: TrainingSet) -> Tensors:
        settings = self.settings
        device = self.store.toolkit.device
        taught = self._teacher_labels(examples) if settings.noisy_labels else examples.targets
        state = self.packer.learn(examples.rows) | _CONTEXT.learn(self.store, examples.rows)
        levels = np.union1d(examples.targets[examples.weights > 0].round(4), [0, 1])
        state["levels"] = levels if len(levels) <= _MOST_LEVELS else np.linspace(0, 1, _MOST_LEVELS)
        torch.manual_seed(examples.controls.seed)
        network = self.network(state)
        tensor = partial(torch.tensor, dtype=torch.float32, device=device)
        targets, teacher = map(tensor, (examples.targets, taught))
        weights = tensor(examples.weights / examples.weights.mean())
        shares = (network.level_shares(targets) * weights[..., None]).mean(dim=0)
        network.bias.data.copy_((shares + 1e-3).log())
        sizes = self.packer.table_sizes(state)
        unknown = torch.tensor(np.cumsum(sizes, dtype=np.int64), device=device)

        item = numbered_runs(examples.rows // self.store.inputs.schema.repeats)
        _, firsts, moments = np.unique(item, return_index=True, return_counts=True)

        def loss(items: Ints, done: float) -> Tensor:
            rows = firsts[items] + (torch.rand(len(items)).numpy() * moments[items]).astype(int)
            batch = self.batch(examples.rows[rows], state)
            own = torch.tensor(rows, device=device)
            forgotten = torch.rand(batch.categories.shape, device=device) < _FORGOTTEN
            renewed = torch.rand((len(rows), forgotten.shape[1]), device=device) < _RENEWED
            forgotten |= renewed[batch.row_of_session[batch.session_of_event]]
            forgotten &= batch.categories != BLANK
            vectors = network(batch._replace(categories=unknown.where(forgotten, batch.categories)))
            noise = float(np.interp(done, *_NOISE_SCHEDULE))
            wanted = network.level_shares(targets[own])
            wanted = wanted.lerp(network.level_shares(teacher[own]), noise)
            wanted = wanted * weights[own, :, None]
            if settings.mixup:
                share = torch.distributions.Beta(settings.mixup, settings.mixup).sample().item()
                other = torch.randperm(len(rows), device=device)
                vectors, wanted = (each.lerp(each[other], share) for each in (vectors, wanted))
            logs = network.logits(vectors).log_softmax(dim=2)
            errors = ((logs.exp() @ network.levels)[..., None] - network.levels) ** 2
            return (wanted * (_SQUARED_ERROR * errors - logs)).sum(dim=2).mean(dim=1).sum()

        training = Training(
            epochs=settings.epochs,
            batch=int(np.clip(len(firsts) // LEAST_STEPS, 4, settings.batch)),
            head_rate=settings.rate,
            weight_decay=settings.weight_decay,
        )
        lengths = np.ones(len(firsts), int)
        learned = optimise(network, {}, loss, lengths, training, device, examples.controls)
        return state | nested("network", learned)

    def predict(self, rows: Ints, state: Tensors) -> Floats:
        network = self.network(state).eval()
        load_learned(network, part("network", state))
        most = self.settings.sessions * self.settings.events
        sizes = self.packer.histories.lengths[rows].clip(20, most)
        chunks = np.split(rows, np.flatnonzero(np.diff(np.cumsum(sizes) // _EVENTS_AT_ONCE)) + 1)
        with torch.no_grad():
            logits = [network.logits(network(self.batch(some, state))) for some in chunks]
        return (torch.cat(logits).softmax(dim=2) @ network.levels).cpu().numpy()

    @property
    def packer(self) -> Packer:
        return Packer.of(self.settings, self.store)

    def batch(self, rows: Ints, state: Tensors) -> Batch:
        context = _CONTEXT.matrix(self.store, rows, state)
        context = np.pad(context, ((0, 0), (0, 1)), constant_values=1)  # a layer needs some input
        packed, device = self.packer.pack(rows, state), self.store.toolkit.device
        arrays = packed._asdict() | {"context": context}
        tensors = {name: torch.from_numpy(each).to(device) for name, each in arrays.items()}
        attends = self.settings.event_attention
        by_session = Layout.of(packed.session_of_event, device) if attends else None
        by_row = Layout.of(np.append(np.arange(len(rows)), packed.row_of_session), device)
        return Batch(**tensors, by_session=by_session, by_row=by_row)

    def network(self, state: Tensors) -> HistoryNetwork:
        example = self.batch(np.arange(1), state)
        categories = 1 + sum(self.packer.table_sizes(state))
        widths = example.numbers.shape[1], example.context.shape[1]
        sizes = Sizes(categories, *widths, len(self.store.targets))
        levels = torch.tensor(state["levels"], dtype=torch.float32)
        outcomes = [target for _, target, _ in self.packer.schema.outcomes]
        return HistoryNetwork(self.settings, sizes, levels, outcomes).to(self.store.toolkit.device)

    def _teacher_labels(self, examples: TrainingSet) -> Floats:
        """Out-of-fold scores made within the training set, so they know nothing of other rows."""
        settings = self.settings.changed(noisy_labels=False, epochs=self.settings.teacher_epochs)
        teacher = HistoryLearner(settings, self.store)
        label = f"{examples.controls.label}: its teacher"
        controls = replace(examples.controls, checkpoint=None, label=label)
        labels = examples.targets.copy()
        fold = examples.inner_folds(TEACHER_FOLDS)
        for each in np.unique(fold[fold >= 0]):
            state = teacher.train(replace(examples.only(fold != each), controls=controls))
            labels[fold == each] = teacher.predict(examples.rows[fold == each], state)
        return labels
