"""From a request to a plan: a recipe that suits the table and the device, with nothing open."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from ordinate.dataset.dataset import Dataset
from ordinate.encoders.fetch import located
from ordinate.errors import OrdinateError, quoted
from ordinate.extras import require
from ordinate.features.language import other_language
from ordinate.fitting.spending import affordable
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.members.head import Head
from ordinate.members.member import Encoded, Folded, Member
from ordinate.progress import note
from ordinate.recipe import Recipe, load_recipe
from ordinate.settings.requests import FitRequest
from ordinate.settings.sections import Rule
from ordinate.settings.training import Device, Tagger
from ordinate.tables.names import matching

_SECONDS_FOR_AUTO = 180
"""Under a shorter time limit, merely loading its further encoders would take too much of it."""


def requested_recipe(request: FitRequest, time_limit: float) -> Recipe:
    """The recipe that a request names, with the request's settings in place of its own."""
    if request.preset and request.recipe:
        raise OrdinateError("--preset and --recipe both choose the method.\nGive one of them.")
    default = "auto" if time_limit >= _SECONDS_FOR_AUTO else "fast"
    recipe = load_recipe(request.recipe or request.preset or default)
    if "folds" in request.model_fields_set or request.columns.fold or request.columns.forward:
        recipe = recipe.changed(columns=recipe.columns.changed(fold=None, forward=None))
    tagger = recipe.tagger
    if posts := request.code_posts:
        tagger = tagger.changed(posts=posts) if tagger else Tagger(posts=posts)
    given = recipe.unlabelled if request.unlabelled is None else request.unlabelled
    path = os.fspath(given) if isinstance(given, str | os.PathLike) else None  # a frame has none
    return recipe.overridden_by(request.changed(unlabelled=path)).changed(tagger=tagger)


def make_plan(
    recipe: Recipe, dataset: Dataset, encoder: str | None, device: Device, inputs: Inputs
) -> Recipe:
    """Fitting from the plan repeats the run.

    `encoder` replaces those that the recipe names, and `inputs` has any unlabelled rows too.
    """
    schema = dataset.inputs.schema
    usable = (m.changed(devices=()) for m in recipe.members if device in (m.devices or [device]))
    wanted = _for_whole_chats(list(usable), schema)
    adapted = filter(None, (member.adapted(schema, dataset.targets) for member in wanted))
    language = cache(lambda: other_language(dataset.inputs.texts))
    served = filter(None, (_with_encoder(member, encoder, language) for member in adapted))
    members = affordable(list(served), inputs)
    if recipe.ranks_under_spearman and dataset.metric == "spearman":
        members = [m.changed(rank_targets=True) if isinstance(m, Head) else m for m in members]
    members = list(dict.fromkeys(members))
    if all(member.pseudo_labels for member in members):
        raise OrdinateError(
            f"The recipe has no member that can learn from these columns on the {device}.\n"
            "Add --text or --events, or use --preset=fast."
        )
    if schema.log and not any(member.reads_log for member in members):
        raise OrdinateError(
            "No member of the recipe reads --events.\nUse a preset, or dsb-history."
        )
    if needy := next((each for each in members if each.uses_torch), None):
        require("torch", f"Unlike the default preset, this one has a {needy.kind} member, which")
    members = with_folds(_with_students(members, len(inputs) > len(dataset.inputs)), dataset)
    return recipe.changed(
        members=tuple(members),
        tagger=_tagger(recipe.tagger, members, encoder),
        rules=tuple(filter(None, (_with_names(rule, dataset) for rule in recipe.rules))),
        folds=len(dataset.split.names),
        reading=dataset.reading,
        decoding=recipe.decoding.changed(metric=dataset.metric),
    )


def _for_whole_chats(members: list[Member], schema: Schema) -> list[Member]:
    """People may have rated a chat and not its last reply, so it gets heads like the reply's."""
    if schema.whole_chat is None:
        return members
    heads = (each for each in members if isinstance(each, Head) and each.texts in ("all", "last"))
    return members + [each.changed(texts=(schema.whole_chat + 1,)) for each in heads]


def _tagger(tagger: Tagger | None, members: Sequence[Member], encoder: str | None) -> Tagger | None:
    finds_code = any(member.finds_code for member in members)
    if tagger and not finds_code:
        raise OrdinateError(
            "--code-posts trains a tagger, and no member of this recipe has `code = true`."
        )
    if finds_code and not tagger:
        note("There is no tagger, so code is found by pattern. --code-posts trains one.")
    return tagger and tagger.changed(encoder=located(encoder or tagger.encoder))


def _with_encoder(
    member: Member, encoder: str | None, language: Callable[[], str | None]
) -> Member | None:
    if not isinstance(member, Encoded):
        return member
    if encoder and not member.takes_any_encoder:
        return None
    if encoder:  # it is read whole anyway, so fewer layers would only add a pass
        member = member.changed(layer_choices=())
    name = member.encoder and (encoder or member.encoder)
    if name and not encoder and member.multilingual and language():
        if member.multilingual == "none":
            return None
        name = member.multilingual
        note(f"Some texts are not English ({language()}), so the encoder is {name}.")
    return member.changed(encoder=name and located(name), multilingual=None)


def with_folds(members: Sequence[Member], dataset: Dataset) -> list[Member]:
    """Name each network's folds. Those that train on only some take turns, to cover the most rows.

    Students take their own turns, which brings each to its teacher's folds. Under `--forward` no
    fold's model has seen the last cohort, so one of all rows ships, and the last folds go first.
    """
    folds = len(dataset.split.names)
    training_rows = (len(dataset.inputs) - len(dataset.inputs) // folds) / dataset.ratings.repeats
    turns = Counter[bool]()

    def named(member: Folded) -> Folded:
        member = member.changed(refit=member.refit or dataset.split.is_forward)
        if isinstance(member.folds, tuple):
            places = tuple(dict.fromkeys(member.folds))
            if not places or max(places) > folds:
                raise OrdinateError(
                    f"A member's `folds` must be places from 1 to {folds}, the number of folds."
                )
            return member.changed(folds=places)
        affordable_folds = member.affordable_rows(dataset.inputs) / training_rows
        count = max(1, int(min(member.folds or folds, folds, affordable_folds)))
        first = turns[member.pseudo_labels]
        turns[member.pseudo_labels] += count
        order = range(folds, 0, -1) if dataset.split.is_forward else range(1, folds + 1)
        return member.changed(folds=tuple(order[(first + step) % folds] for step in range(count)))

    return [named(member) if isinstance(member, Folded) else member for member in members]


def _with_students(members: list[Member], unlabelled: bool) -> list[Member]:
    """Unlabelled rows add students beside their teachers, so the blend can judge between them."""
    if any(member.pseudo_labels for member in members):
        if not unlabelled:
            raise OrdinateError(
                "The recipe has members with pseudo_labels.\nGive their rows with --unlabelled."
            )
        return members
    chosen = [member for member in members if isinstance(member, Folded)] or members[:1]
    return members + [each.changed(pseudo_labels=True) for each in chosen if unlabelled]


def _with_names(rule: Rule, dataset: Dataset) -> Rule | None:
    targets = matching(rule.target, dataset.targets)
    column = dataset.ratings.items.find(rule.column)
    if not targets:
        return None
    if column is None:
        lack = f"There is no column {quoted(rule.column)} for the rule on {targets[0]}"
        note(f"{lack}, so the model rates it.")
        return None
    if any(column in target.columns for target in dataset.ratings.targets):
        raise OrdinateError(f"The rule on {targets[0]} reads {quoted(column)}, which is a target.")
    note(f"{targets[0]} is rated by the recipe's rule on {quoted(column)}.")
    return rule.changed(target=targets[0], column=column)
