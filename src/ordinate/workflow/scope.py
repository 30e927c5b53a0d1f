"""Whom a fit's score holds for and, where prompts can be known or new, the score for the others."""

from dataclasses import replace

from ordinate.errors import listed, quoted
from ordinate.folds.split import Split
from ordinate.job import Job
from ordinate.recipe import Folded
from ordinate.trust.scorer import Json, Scorer
from ordinate.workflow.budget import quickest
from ordinate.workflow.calibrate import cross_fit
from ordinate.workflow.ensemble import out_of_fold
from ordinate.workflow.study import Study
from ordinate.workflow.units import Unit
from ordinate.workflow.workshop import Workshop


def with_scope(metrics: Json, workshop: Workshop, job: Job) -> Json:
    """The metrics with `holds_for`, and with its sentence at the end of each verdict's reason."""
    study = workshop.study
    whom, other = _whom(study, study.split), _other_scores(workshop, job)

    def scoped(entry: Json, beside: Json | None) -> Json:
        entry = entry | {"holds_for": study.split.holds_for, "scope": f"The score is for {whom}."}
        if beside and other:
            figures = {key: beside[key] for key in ("score", "interval", "n")}
            entry["other_prompts"] = {"holds_for": other["holds_for"], **figures}
            if beside["score"] is not None:
                entry["scope"] += f" For {other['whom']}, it is about {beside['score']:.2f}."
        elif study.split.holds_for == "known prompts":
            entry["scope"] += " It says nothing of new prompts."
        if "verdict_reason" in entry:
            entry["verdict_reason"] += f" {entry['scope']}"
        for key in entry.keys() & {"targets", "tasks"}:
            parts = entry[key].items()
            entry[key] = {name: scoped(each, beside and beside[key][name]) for name, each in parts}
        return entry

    return scoped(metrics, other)


def _whom(study: Study, split: Split) -> str:
    ties = study.ties
    apart = [name for name in ties.names if name not in ties.prompt_columns]
    whose = f", each from a new {listed(map(quoted, apart), separator=' and ')}" * bool(apart)
    if split.holds_for == "new prompts":
        return f"answers to new prompts ({listed(map(quoted, ties.prompt_columns))}){whose}"
    if split.holds_for == "known prompts":
        return f"new answers to known prompts{whose}"
    return f"new rows like the rated ones{whose}"


def _other_scores(workshop: Workshop, job: Job) -> Json | None:
    """By the heads alone, trained again on other folds: networks would double the fit's time.

    A student has none, since its teacher's labels are out of fold for its own folds only.
    """
    study, recipe = workshop.study, workshop.recipe
    split = study.other_split
    if split is None or workshop.labels:
        return None
    heads = [m for m in recipe.members if not (isinstance(m, Folded) or m.pseudo_labels)]
    workshop = replace(workshop, study=replace(study, split=split))
    members = map(workshop.member, heads or quickest(study))
    by_member = [[Unit(member, fold) for fold in range(len(split.names))] for member in members]
    if not all(workshop.do_in_time(units, job) for units in by_member):
        return None
    scores = out_of_fold(workshop, by_member)
    predictions = cross_fit(scores, study.ratings, split, study.metric, recipe.decoding)
    scorer = Scorer(study.ratings, split.group, study.metric, cross_validated=True)
    metrics = scorer.metrics(predictions.without(~split.scored[:, None]))
    return metrics | {"holds_for": split.holds_for, "whom": _whom(study, split)}
