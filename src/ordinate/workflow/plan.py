"""Fitting a recipe's members and rules to the table and the device at hand."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from ordinate.encoders.fetch import whole_name
from ordinate.errors import OrdinateError, quoted
from ordinate.features.language import other_language
from ordinate.progress import note
from ordinate.recipe import (
    AnyMember,
    Device,
    Folded,
    Frozen,
    History,
    Network,
    Ngrams,
    Recipe,
    Rule,
    Trees,
    View,
    view_columns,
)
from ordinate.tables.targets import matching
from ordinate.workflow.study import Study


def resolve(
    recipe: Recipe, study: Study, encoder: str | None, device: Device, unlabelled: bool
) -> Recipe:
    """The recipe with nothing left to choose, so that fitting from it repeats the run."""
    language = cache(lambda: other_language(study.inputs.texts))
    usable = (each for each in recipe.members if device in (each.devices or [device]))
    fitted = filter(None, (_with_columns(member, study) for member in usable))
    members = list(dict.fromkeys(_with_encoder(member, encoder, language) for member in fitted))
    if all(member.pseudo_labels for member in members):
        raise OrdinateError(
            f"The recipe has no member that can learn from these columns on the {device}.\n"
            "Add --text or --events, or use --preset fast."
        )
    if study.inputs.schema.log and not any(isinstance(each, Trees | History) for each in members):
        raise OrdinateError(
            "No member of the recipe reads --events.\nUse a preset, or dsb-history."
        )
    members = with_folds(_with_students(members, unlabelled), study)
    tagger = recipe.tagger
    if not any(isinstance(member, Network) and member.code for member in members):
        if tagger:
            raise OrdinateError(
                "--code-posts trains a tagger, and no member of this recipe has `code = true`."
            )
    elif tagger:
        tagger = tagger.model_copy(update={"encoder": _located(encoder or tagger.encoder)})
    else:
        note("There is no tagger, so code is found by pattern. --code-posts trains one.")
    return recipe.model_copy(
        update={
            "members": tuple(members),
            "tagger": tagger,
            "rules": tuple(filter(None, (_with_names(rule, study) for rule in recipe.rules))),
            "folds": len(study.split.names),
            "reading": study.reading,
            "decoding": recipe.decoding.model_copy(update={"metric": study.metric}),
        }
    )


def without_the_unused(recipe: Recipe, members: Sequence[AnyMember]) -> Recipe:
    """The recipe with only these members, and nothing that only the others needed."""
    finds_code = any(isinstance(member, Network) and member.code for member in members)
    has_students = any(member.pseudo_labels for member in members)
    return recipe.model_copy(
        update={
            "members": tuple(members),
            "tagger": recipe.tagger if finds_code else None,
            "unlabelled": recipe.unlabelled if has_students else None,
        }
    )


def _with_columns(member: AnyMember, study: Study) -> AnyMember | None:
    """The member with its views as places; None where that leaves it nothing to read."""
    schema = study.inputs.schema

    def places(view: View) -> tuple[int, ...]:
        return tuple(column + 1 for column in view_columns(view, len(schema.texts)))

    changes: dict[str, object] = {"devices": ()}
    if isinstance(member, Trees | History):
        return member.model_copy(update=changes) if schema.log else None
    if isinstance(member, Network):
        for tower in member.towers:
            places(tower.whole)
            for glob in (each for each in tower.targets if not matching(each, study.targets)):
                note(f"A tower is for the targets {quoted(glob)}, and there are none.")
        towers = [
            t.model_copy(update={"texts": places(t.texts)})
            for t in member.towers
            if places(t.texts)
        ]
        return member.model_copy(update=changes | {"towers": tuple(towers)}) if towers else None
    texts = places(member.texts)
    if not texts and (schema.texts or schema.log or isinstance(member, Ngrams)):
        return None
    changes |= {"texts": texts, "per_task": member.per_task and len(schema.tasks) > 1}
    return member.model_copy(update=changes if texts else changes | {"encoder": None})


def _with_encoder(
    member: AnyMember, encoder: str | None, language: Callable[[], str | None]
) -> AnyMember:
    if not isinstance(member, Frozen | Network):
        return member
    name = member.encoder and (encoder or member.encoder)
    if name and not encoder and member.multilingual and language():
        name = member.multilingual
        note(f"Some texts are not English ({language()}), so the encoder is {name}.")
    return member.model_copy(update={"encoder": name and _located(name), "multilingual": None})


def _located(encoder: str) -> str:
    name = whole_name(encoder)
    folder = Path(name).expanduser()
    return str(folder.resolve()) + encoder.removeprefix(name) if folder.is_dir() else encoder


def with_folds(members: Sequence[AnyMember], study: Study) -> list[AnyMember]:
    """Name each network's folds. Those that train on only some take turns, to cover the most rows.

    Students take their own turns, which brings each to its teacher's folds.
    """
    folds, rows = len(study.split.names), len(study.fold)
    named, turn = [], Counter[bool]()
    for member in members:
        if isinstance(member, Folded):
            if isinstance(member.folds, tuple):
                places = tuple(dict.fromkeys(member.folds))
                if not places or max(places) > folds:
                    raise OrdinateError(
                        f"A member's `folds` must be places from 1 to {folds}, the number of folds."
                    )
            else:
                count = min(member.folds or folds, folds)
                if member.most_rows:
                    count = max(1, min(count, member.most_rows // (rows - rows // folds)))
                places = tuple(
                    (turn[member.pseudo_labels] + step) % folds + 1 for step in range(count)
                )
                turn[member.pseudo_labels] += len(places)
            member = member.model_copy(update={"folds": places})
        named.append(member)
    return named


def _with_students(members: list[AnyMember], unlabelled: bool) -> list[AnyMember]:
    """Unlabelled rows add students beside their teachers, so the blend can judge between them."""
    if any(member.pseudo_labels for member in members):
        if not unlabelled:
            raise OrdinateError(
                "The recipe has members with pseudo_labels.\nGive their rows with --unlabelled."
            )
        return members
    chosen = [member for member in members if isinstance(member, Folded)] or members[:1]
    return (
        members
        + [member.model_copy(update={"pseudo_labels": True}) for member in chosen] * unlabelled
    )


def _with_names(rule: Rule, study: Study) -> Rule | None:
    targets, column = matching(rule.target, study.targets), study.ratings.items.find(rule.column)
    if not targets:
        return None
    if column is None:
        note(
            f"There is no column {quoted(rule.column)} for the rule on {targets[0]}, so the model "
            "rates it."
        )
        return None
    if any(column in target.columns for target in study.ratings.targets):
        raise OrdinateError(f"The rule on {targets[0]} reads {quoted(column)}, which is a target.")
    note(f"{targets[0]} is rated by the recipe's rule on {quoted(column)}.")
    return rule.model_copy(update={"target": targets[0], "column": column})
