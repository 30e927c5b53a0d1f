"""Whom a fit's score holds for and, where prompts can be known or new, the score for the others."""

from dataclasses import replace

from ordinate.controls import Controls
from ordinate.dataset.dataset import Dataset
from ordinate.errors import listed, quoted
from ordinate.fitting.ensemble import out_of_fold
from ordinate.fitting.trainer import Trainer
from ordinate.fitting.units import Unit
from ordinate.folds.split import Split
from ordinate.members.kinds import quickest
from ordinate.scoring.results import Entry, Metrics, OtherPrompts
from ordinate.scoring.scorer import Scorer


def with_scope(metrics: Metrics, trainer: Trainer, controls: Controls) -> Metrics:
    """The metrics with `holds_for`, and with its sentence at the end of each verdict's reason."""
    dataset = trainer.dataset
    other = dataset.other_split

    def scoped[S: (Metrics, Entry)](entry: S, beside: S | None) -> S:
        scope = f"The score is for {_whom(dataset, dataset.split)}."
        if beside and other:
            figures = {"score": beside.score, "interval": beside.interval, "n": beside.n}
            entry = entry.plus(other_prompts=OtherPrompts(holds_for=other.holds_for, **figures))
            if beside.score is not None:
                scope += f" For {_whom(dataset, other)}, it is about {beside.score:.2f}."
        elif dataset.split.holds_for == "known prompts":
            scope += " It says nothing of new prompts."
        return entry.plus(holds_for=dataset.split.holds_for, scope=scope)

    def each_scoped(entries: dict[str, Entry], beside: dict[str, Entry]) -> dict[str, Entry]:
        result = {}
        for name, entry in entries.items():
            twin = beside.get(name)
            entry = scoped(entry, twin)
            if entry.tasks:
                entry = entry.plus(tasks=each_scoped(entry.tasks, twin.tasks if twin else {}))
            result[name] = entry.plus(verdict_reason=f"{entry.verdict_reason} {entry.scope}")
        return result

    beside = _other_scores(trainer, controls)
    targets = each_scoped(metrics.targets, beside.targets if beside else {})
    return scoped(metrics, beside).plus(targets=targets)


def _whom(dataset: Dataset, split: Split) -> str:
    ties = dataset.ties
    apart = [name for name in ties.names if name not in ties.prompt_columns]
    whose = f", each from a new {listed(map(quoted, apart), separator=' and ')}" * bool(apart)
    if split.is_forward:
        return "a later cohort, rated by models of the earlier ones"
    if split.holds_for == "new prompts":
        return f"answers to new prompts ({listed(map(quoted, ties.prompt_columns))}){whose}"
    if split.holds_for == "known prompts":
        return f"new answers to known prompts{whose}"
    rows = "pairs of new texts" if dataset.inputs.schema.pair else "new rows"
    return f"{rows} like the rated ones{whose}"


def _other_scores(trainer: Trainer, controls: Controls) -> Metrics | None:
    """By the heads alone, trained again on other folds: networks would double the fit's time.

    A student has none, since its teacher's labels are out of fold for its own folds only.
    """
    dataset = trainer.dataset
    split = dataset.other_split
    if split is None or trainer.labels:
        return None
    heads = [member for member in trainer.plan.members if member.is_easily_repeated]
    members = heads or quickest(dataset.inputs.schema)
    by_member = [[Unit(member, fold) for fold in range(len(split.names))] for member in members]
    trainer = replace(trainer, dataset=replace(dataset, split=split))
    if not all(trainer.train_in_time(units, controls) for units in by_member):
        return None
    scores = out_of_fold(trainer, by_member)
    predictions = trainer.calibrator.cross_fit(scores, split)
    scorer = Scorer(dataset.ratings, split.group, dataset.metric, cross_validated=True)
    return scorer.metrics(predictions.without(~split.scored[:, None]))
