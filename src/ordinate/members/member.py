"""What every kind of member offers. A kind is a subclass, whose fields are its settings."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from ordinate.arrays import Floats, Ints, Mask, Tensors
from ordinate.errors import OrdinateError
from ordinate.features.blocks import Block, Joined
from ordinate.features.store import FeatureStore
from ordinate.inputs.inputs import Cuts, Inputs, Schema
from ordinate.members.cost import Cost, Workload
from ordinate.members.training_set import TrainingSet
from ordinate.members.views import Places
from ordinate.metrics.agreement import mid_ranks
from ordinate.scale import TIE, Scale
from ordinate.settings.base import Settings
from ordinate.settings.training import Device


class Member(Settings, ABC):
    """One model of an ensemble. It never changes: what it learns is returned as a `state`."""

    uses_torch: ClassVar[bool] = False
    """In training."""
    predicts_with_torch: ClassVar[bool] = False
    reads_log: ClassVar[bool] = False
    """Then it is left out where there is no log, and needs no text."""
    moments_learned: ClassVar[int] = 6
    """Of each item, with `--every`. Its moments are much alike, so more would mostly cost time."""

    kind: str
    rank_targets: bool = Field(
        False, description="Learn each rating's average rank instead of its value."
    )
    pseudo_labels: bool = Field(
        False, description="Learn also from the unlabelled rows, as the other members rate them."
    )
    devices: tuple[Device, ...] = Field(
        (), description="Use the member only on these devices; by default on all."
    )
    most_tokens: PositiveInt | None = Field(
        None,
        description="Use the member only where the table's distinct texts have at most this many "
        "tokens, counted as four bytes each. For entailment, its distinct pairs count.",
    )

    def adapted(self, schema: Schema, targets: Sequence[str]) -> Self | None:
        """With its settings fitted to a table; None where it would have nothing to read."""
        return None if self.reads_log and not schema.log else self

    def text_columns(self, schema: Schema) -> tuple[int, ...]:
        return ()

    def suits(self, inputs: Inputs) -> bool:
        """Whether a table has few enough tokens for it."""
        return not self.most_tokens or inputs.tokens <= self.most_tokens

    def share_learned(self, schema: Schema) -> float:
        """Of a training set's rows."""
        return min(1, self.moments_learned / schema.repeats)

    def choices(self) -> list[Self]:
        """Itself, and then any cheaper forms of it, which suit larger tables."""
        return [self]

    def blocks(self, schema: Schema) -> tuple[Block, ...]:
        """The kinds of feature that it is given."""
        return ()

    @property
    def encoder_name(self) -> str | None:
        return None

    @property
    def finds_code(self) -> bool:
        return False

    @property
    def can_stand_alone(self) -> bool:
        """Otherwise it sees too little to be trusted, but for the weight a blend gives it."""
        return True

    @property
    def is_easily_repeated(self) -> bool:
        """Whether a fit can afford to train it again, on other rows."""
        return not (isinstance(self, Folded) or self.pseudo_labels)

    def label(self, schema: Schema) -> str:
        """Its name in reports."""
        name, *traits = self.description()
        columns = self.text_columns(schema)
        if 0 < len(columns) < len(schema.texts):
            names = (*schema.texts[:-1], " or ".join(schema.rivals) or schema.texts[-1])
            name += f" of {' + '.join(names[column] for column in columns)}"
        labels = {"ranks": self.rank_targets, "pseudo-labels": self.pseudo_labels}
        return ", ".join([name, *traits, *filter(labels.get, labels)])

    def description(self) -> list[str]:
        """The start of its label, and then whatever sets it apart from others of its kind."""
        return [self.kind]

    @abstractmethod
    def cost(self, store: FeatureStore, workload: Workload) -> Cost: ...

    def prepare(self, store: FeatureStore) -> Cuts:
        """Do the slow work that all folds share, and say where an input was read only in part."""
        return self.all_blocks(store).prepare(store)

    def all_blocks(self, store: FeatureStore) -> Block:
        return Joined(self.blocks(store.inputs.schema))

    @abstractmethod
    def train_scaled(self, store: FeatureStore, examples: TrainingSet) -> Tensors:
        """A state, from targets that run from 0 to 1."""

    @abstractmethod
    def predict_scaled(self, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
        """[rows, targets], on the scale that it learned."""

    def train(
        self, store: FeatureStore, examples: TrainingSet, scales: Sequence[Sequence[Scale]]
    ) -> Tensors:
        """As `train_scaled`, in the ratings' units. `scales` is [targets][tasks]."""
        if moments := len(store.inputs.schema.moments):
            examples = examples.at_some(self.moments_learned, moments)
        if store.inputs.schema.pair:
            examples = examples.by_side(store.inputs.sides_of(examples.rows))
        task = store.inputs.task[examples.rows]
        offsets = np.array([[scale.low for scale in of_target] for of_target in scales], float).T
        slopes = np.array([[scale.span for scale in of_target] for of_target in scales], float).T
        is_rated = examples.weights > 0
        targets = is_rated * ((examples.targets - offsets[task]) / slopes[task]).clip(0, 1)
        given = examples.targets if examples.given is None else examples.given
        for each, target in np.ndindex(offsets.shape) if self.rank_targets else ():
            rated = (task == each) & is_rated[:, target]
            values, fair = given[rated, target], examples.targets[rated, target]
            human = examples.group[rated] >= 0
            if len(np.unique(values[human])) > 1:
                ranks = _ranks(values, examples.weights[rated, target], human)
                slope = values.std() / ranks.std()
                # Ranking corrected ratings would blow small corrections up wherever many tie.
                targets[rated, target] = (ranks + (fair - values) / slope).clip(0, 1)
                slopes[each, target] = slope
                offsets[each, target] = values.mean() - slope * ranks.mean()
        state = self.train_scaled(store, replace(examples, targets=targets))
        return state | {"offsets": offsets, "slopes": slopes}

    def predict(self, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
        """For rows of the table: their `scores` or, for pairs, a tie plus the first text's lead."""
        if not store.inputs.schema.pair:
            return self.scores(store, rows, state)
        return margins(store.inputs.by_side(self.scores(store, store.inputs.sides_of(rows), state)))

    def scores(self, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
        """As `predict_scaled`, in the ratings' units."""
        rows, place = np.unique(store.originals()[rows], return_inverse=True)
        scores = self.predict_scaled(store, rows, state)
        if not np.isfinite(scores).all():
            raise OrdinateError(
                f"The {self.label(store.inputs.schema)} gives scores that are not finite.\n"
                "Lower its `rate`, try another encoder, or use --device=cpu."
            )
        task = store.inputs.task[rows]
        return (state["offsets"][task] + state["slopes"][task] * scores)[place]


class Encoded(Member):
    """A member that can read texts through a pretrained encoder."""

    encoder: str | None = Field(
        None, description="A hub name or a folder. With none, only counts and features are used."
    )
    multilingual: str | None = Field(
        None,
        description="The encoder to use instead where texts are not English. With `none`, the "
        "member is left out there.",
    )
    layer_choices: tuple[PositiveInt, ...] = Field(
        (),
        description="The encoder's number of layers, and smaller ones to use past `most_tokens`. "
        "With half the layers, the member may read twice the tokens.",
    )

    @model_validator(mode="after")
    def _has_a_choice(self) -> Self:
        if self.layer_choices and not (self.most_tokens and len(set(self.layer_choices)) > 1):
            raise ValueError("layer_choices needs most_tokens, and two or more numbers")
        return self

    def choices(self) -> list[Self]:
        whole = self.changed(layer_choices=())
        if not (self.encoder and self.most_tokens and self.layer_choices):
            return [whole]
        most, *fewer = sorted(self.layer_choices, reverse=True)
        work = self.most_tokens * most
        cut = (whole.changed(encoder=f"{self.encoder}:{n}", most_tokens=work // n) for n in fewer)
        return [whole, *cut]

    @property
    def takes_any_encoder(self) -> bool:
        """Otherwise `--encoder` leaves it out."""
        return True

    @property
    def encoder_name(self) -> str | None:
        return self.encoder

    def description(self) -> list[str]:
        name, *traits = super().description()
        return [f"{name} on {PurePath(self.encoder or 'counts').name}", *traits]


class Folded(Member):
    """A member that is slow to train, and so ships as the mean of its folds' models."""

    folds: PositiveInt | Places | None = Field(
        None, description="Train only this many of the folds, or those at these places."
    )
    most_rows: PositiveInt | None = Field(
        None,
        description="Train only as many folds as have this many training rows in all, and at "
        "least one.",
    )
    refit: bool = Field(
        False, description="Ship one more model, of all the rows, in place of the folds' mean."
    )

    def affordable_rows(self, inputs: Inputs) -> float:
        """How many rows like these all its folds together may learn from."""
        return self.most_rows or math.inf

    @property
    def held_out(self) -> list[int]:
        """The folds, from 0, that its models are trained without."""
        assert isinstance(self.folds, tuple), "the plan names each one's folds"
        return [place - 1 for place in self.folds]

    @property
    def shipped(self) -> Sequence[int | None]:
        """The same for the models that are saved."""
        return [None] if self.refit else self.held_out


def margins(scores: Floats) -> Floats:
    """From [pairs, 2, ...], roughly the first text's share of the win."""
    return TIE + (scores[:, 0] - scores[:, 1])


def announce(members: Iterable[Member], store: FeatureStore) -> None:
    """Tell the store what they will want of each encoder, so that one pass serves them all."""
    store.encodings.expect(each for m in members for each in m.all_blocks(store).encodings)


def read_in_part(members: Sequence[Member], cuts: Sequence[Mask], schema: Schema) -> Mask:
    """[rows, inputs], from each member's own. A network may crop what a frozen encoder reads."""
    heads = (each for each in members if each.encoder_name and not isinstance(each, Folded))
    covered = [column for each in heads for column in each.text_columns(schema)]
    cut = np.array(cuts, bool)
    for member, own in zip(members, cut, strict=True):
        own[:, covered] &= not isinstance(member, Folded)
    return np.logical_or.reduce(cut)


def _ranks(values: Floats, weights: Floats, human: Mask) -> Floats:
    """Average ranks among the human ratings, from 0 to 1. A pseudo-label falls between them."""
    given, first = np.unique(values[human], return_index=True)
    ranks = mid_ranks(values[human], weights[human])[first]
    return np.interp(values, given, (ranks - ranks[0]) / (ranks[-1] - ranks[0]))
