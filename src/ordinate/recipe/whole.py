"""A whole recipe, and its TOML form."""

import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import Field

from ordinate.errors import OrdinateError, quoted, suggestion
from ordinate.recipe.base import Settings
from ordinate.recipe.data import Columns, Decoding, Reading, Rule
from ordinate.recipe.members import AnyMember, Tagger

PRESETS = ("fast", "balanced", "best")


class Recipe(Settings):
    description: str = Field("", description="One line on what the recipe is for.")
    folds: int = Field(5, ge=2, le=100, description="The number of cross-validation folds.")
    seed: int = Field(0, ge=0, lt=2**32, description="The seed of every random choice.")
    unlabelled: str | None = Field(
        None, description="A table of unrated rows, for members with pseudo_labels."
    )
    columns: Columns = Columns()
    reading: Reading = Reading()
    decoding: Decoding = Decoding()
    tagger: Tagger | None = None
    rules: tuple[Rule, ...] = ()
    members: tuple[AnyMember, ...] = ()

    @property
    def encoder_names(self) -> list[str]:
        names = (getattr(each, "encoder", None) for each in (*self.members, self.tagger))
        return list(dict.fromkeys(filter(None, names)))

    def override(self, options: Mapping[str, Any]) -> Self:
        """Apply flags or keyword arguments, each to the section that has it."""
        settings = self.model_dump()
        homes = dict.fromkeys(("folds", "seed"), settings)
        for section in ("columns", "reading", "decoding"):
            homes |= dict.fromkeys(settings[section], settings[section])
        for name, value in options.items():
            if value is not None:
                homes[name][name] = value
        if options.get("folds") is not None:
            if options.get("fold") is not None:
                raise OrdinateError("--fold and --folds both set the folds.\nGive one of them.")
            settings["columns"]["fold"] = None
        return self.checked(settings)

    def with_posts(self, posts: str) -> Self:
        """The recipe with a code tagger that learns from this table."""
        tagger = (self.tagger or Tagger(posts=posts)).model_copy(update={"posts": posts})
        return self.model_copy(update={"tagger": tagger})

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))


def bundled_recipes() -> dict[str, str]:
    """The text of each bundled recipe by its name, presets first."""
    files = {
        f.name.removesuffix(".toml"): f
        for f in resources.files("ordinate").joinpath("recipes").iterdir()
    }
    return {name: files[name].read_text("utf-8") for name in (*PRESETS, *sorted(files))}


def load_recipe(name_or_file: str | Path) -> Recipe:
    name, bundled = str(name_or_file), bundled_recipes()
    if name not in bundled and not Path(name).is_file():
        raise OrdinateError(
            f"{quoted(name, 200)} is neither a recipe's name nor a file.\n"
            f"{suggestion(name, bundled)}"
        )
    try:
        settings = tomllib.loads(bundled.get(name) or Path(name).read_text("utf-8-sig"))
    except ValueError as error:
        raise OrdinateError(f"{name} is not valid TOML in UTF-8: {error}.") from error
    return Recipe.checked(settings, name)
