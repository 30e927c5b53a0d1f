"""The member that trains a network on histories, with noisy labels and mixup if asked."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.features.packing import BLANK, Packer
from ordinate.features.tabular import learn_tabular, tabular_block
from ordinate.members.featuriser import Featuriser
from ordinate.members.lesson import Lesson, nested, part
from ordinate.nets.history import Batch, HistoryNetwork, Sizes
from ordinate.recipe import History, Training
from ordinate.training.loop import load_learned, optimise

TEACHER_FOLDS = 3
_NOISE_SCHEDULE = ((0, 50 / 85, 1), (0, 0.5, 0.15))
"""The teacher's share of the labels over the course of training."""
_MOST_LEVELS = 11
_SQUARED_ERROR = 8
"""Its weight beside cross-entropy, which by itself knows nothing of the levels' order."""
_FORGOTTEN = 0.2
"""The share of categories that training takes for unknown, so that new ones have a meaning."""
_EVENTS_AT_ONCE = 100_000


@dataclass(frozen=True)
class HistoryLearner:
    settings: History

    def prepare(self, featuriser: Featuriser) -> None:
        rows = np.arange(len(featuriser.inputs))
        for some in np.array_split(rows, len(rows) // 10_000 + 1):
            featuriser.cut[some, -1] |= self.packer(featuriser).select(some).cut

    def train(self, featuriser: Featuriser, lesson: Lesson) -> Tensors:
        settings, packer, device = self.settings, self.packer(featuriser), featuriser.device
        taught = (
            self._teacher_labels(featuriser, lesson) if settings.noisy_labels else lesson.targets
        )
        state = packer.learn(lesson.rows) | nested(
            "context", learn_tabular(*featuriser.inputs.context(lesson.rows))
        )
        levels = np.union1d(lesson.targets[lesson.weights > 0].round(4), [0, 1])
        state["levels"] = levels if len(levels) <= _MOST_LEVELS else np.linspace(0, 1, _MOST_LEVELS)
        torch.manual_seed(lesson.job.seed)
        network = self.network(featuriser, state, lesson.targets.shape[1])
        targets, teacher, weights = (
            torch.tensor(each, dtype=torch.float32, device=device)
            for each in (lesson.targets, taught, lesson.weights / lesson.weights.mean())
        )
        shares = (network.level_shares(targets) * weights[..., None]).mean(dim=0)
        network.bias.data.copy_((shares + 1e-3).log())
        unknown = torch.tensor(np.cumsum(packer.table_sizes(state), dtype=np.int64), device=device)

        def loss(rows: Ints, done: float) -> Tensor:
            batch = self.batch(featuriser, lesson.rows[rows], state)
            forgotten = (torch.rand(batch.categories.shape, device=device) < _FORGOTTEN) & (
                batch.categories != BLANK
            )
            vectors = network(batch._replace(categories=unknown.where(forgotten, batch.categories)))
            wanted = network.level_shares(targets[rows]).lerp(
                network.level_shares(teacher[rows]), float(np.interp(done, *_NOISE_SCHEDULE))
            )
            wanted = wanted * weights[rows, :, None]
            if settings.mixup:
                share = torch.distributions.Beta(settings.mixup, settings.mixup).sample().item()
                other = torch.randperm(len(rows), device=device)
                vectors, wanted = (each.lerp(each[other], share) for each in (vectors, wanted))
            logs = network.logits(vectors).log_softmax(dim=2)
            errors = ((logs.exp() @ network.levels)[..., None] - network.levels) ** 2
            return (wanted * (_SQUARED_ERROR * errors - logs)).sum(dim=2).mean(dim=1).sum()

        training = Training(
            epochs=settings.epochs,
            # Enough steps, even on few rows.
            batch=int(np.clip(len(lesson.rows) // 40, 4, settings.batch)),
            head_rate=settings.rate,
            weight_decay=settings.weight_decay,
        )
        learned = optimise(
            network, {}, loss, np.ones(len(lesson.rows), int), training, device, lesson.job
        )
        return state | nested("network", learned)

    def predict(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        network = self.network(featuriser, state, len(state["network/bias"])).eval()
        load_learned(network, part("network", state))
        most = self.settings.sessions * self.settings.events
        sizes = self.packer(featuriser).histories.lengths[rows].clip(20, most)
        chunks = np.split(rows, np.flatnonzero(np.diff(np.cumsum(sizes) // _EVENTS_AT_ONCE)) + 1)
        with torch.no_grad():
            logits = [
                network.logits(network(self.batch(featuriser, some, state))) for some in chunks
            ]
        return (torch.cat(logits).softmax(dim=2) @ network.levels).cpu().numpy()

    def packer(self, featuriser: Featuriser) -> Packer:
        inputs = featuriser.inputs
        assert inputs.schema.log and inputs.histories  # noqa: PT018
        return Packer(
            self.settings,
            inputs.schema.log,
            inputs.histories,
            featuriser.once("items", inputs.items),
        )

    def batch(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Batch:
        context = tabular_block(*featuriser.inputs.context(rows), part("context", state))
        context = np.pad(context, ((0, 0), (0, 1)), constant_values=1)  # a layer needs some input
        arrays = self.packer(featuriser).pack(rows, state)._asdict() | {"context": context}
        return Batch(
            **{name: torch.from_numpy(each).to(featuriser.device) for name, each in arrays.items()}
        )

    def _teacher_labels(self, featuriser: Featuriser, lesson: Lesson) -> Floats:
        """Out-of-fold scores made within the lesson, so they know nothing of the held-out fold."""
        plain = {"noisy_labels": False, "epochs": self.settings.teacher_epochs}
        teacher = HistoryLearner(self.settings.model_copy(update=plain))
        job = replace(lesson.job, checkpoint=None, label=f"{lesson.job.label}: its teacher")
        labels, fold = lesson.targets.copy(), lesson.inner_folds(TEACHER_FOLDS)
        for each in np.unique(fold[fold >= 0]):
            state = teacher.train(featuriser, replace(lesson.only(fold != each), job=job))
            labels[fold == each] = teacher.predict(featuriser, lesson.rows[fold == each], state)
        return labels

    def network(self, featuriser: Featuriser, state: Tensors, targets: int) -> HistoryNetwork:
        packer, example = self.packer(featuriser), self.batch(featuriser, np.arange(1), state)
        sizes = Sizes(
            1 + sum(packer.table_sizes(state)),
            example.numbers.shape[1],
            example.context.shape[1],
            targets,
        )
        levels = torch.tensor(state["levels"], dtype=torch.float32)
        outcomes = [target for _, target, _ in packer.schema.outcomes]
        return HistoryNetwork(self.settings, sizes, levels, outcomes).to(featuriser.device)
