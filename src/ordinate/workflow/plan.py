"""Fitting a recipe's members to the table at hand."""

from functools import cache
from pathlib import Path

from ordinate.errors import OrdinateError
from ordinate.features.language import other_language
from ordinate.progress import note
from ordinate.recipe import AnyMember, Ngrams, Recipe, view_columns
from ordinate.workflow.study import Study


def resolve(recipe: Recipe, study: Study, encoder: str | None) -> Recipe:
    """The recipe with nothing left to choose, so that fitting from it repeats the run."""
    schema = study.inputs.schema
    language = cache(lambda: other_language(study.inputs.texts))
    members: list[AnyMember] = []
    for member in recipe.members:
        columns = view_columns(member.texts, len(schema.texts))
        changes: dict[str, object] = {
            "texts": tuple(column + 1 for column in columns),
            "per_task": member.per_task and len(schema.tasks) > 1,
        }
        if not columns and (schema.texts or isinstance(member, Ngrams)):
            continue
        if not isinstance(member, Ngrams):
            name = (encoder or member.encoder) if member.encoder and columns else None
            if name and not encoder and member.multilingual and language():
                name = member.multilingual
                note(f"Some texts are not English ({language()}), so the encoder is {name}.")
            if name and Path(name).expanduser().is_dir():
                name = str(Path(name).expanduser().resolve())
            changes |= {"encoder": name, "multilingual": None}
        members.append(member.model_copy(update=changes))
    if not members:
        raise OrdinateError(
            "The recipe has no member that reads these columns.\nSee `ordinate recipes fast`."
        )
    return recipe.model_copy(
        update={
            "members": tuple(dict.fromkeys(members)),
            "folds": len(study.fold_names),
            "decoding": recipe.decoding.model_copy(update={"metric": study.metric}),
        }
    )


def encoder_names(recipe: Recipe) -> list[str]:
    names = (getattr(member, "encoder", None) for member in recipe.members)
    return list(dict.fromkeys(filter(None, names)))
