"""A recipe: every setting of a fit. Presets and the published systems are files of these."""

import re
import tomllib
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Self, get_args

import tomli_w
from pydantic import Field

from ordinate.errors import OrdinateError, quoted, suggestion
from ordinate.members.kinds import AnyMember
from ordinate.members.member import Member
from ordinate.settings.sections import Preset, Rule, Setup
from ordinate.settings.training import Tagger

_INCLUDE = re.compile(r"^# include (\S+)\n", re.MULTILINE)


class Recipe(Setup):
    description: str = Field("", description="One line on what the recipe is for.")
    unlabelled: str | None = Field(
        None, description="A table of unrated rows, for members with pseudo_labels."
    )
    ranks_under_spearman: bool = Field(
        False, description="Where the metric is Spearman, give every head `rank_targets`."
    )
    tagger: Tagger | None = None
    rules: tuple[Rule, ...] = ()
    members: tuple[AnyMember, ...] = ()

    @property
    def encoder_names(self) -> list[str]:
        names = (getattr(each, "encoder", None) for each in (*self.members, self.tagger))
        return list(dict.fromkeys(filter(None, names)))

    def with_members(self, members: Sequence[Member]) -> Self:
        """With only these members, and nothing that only the others needed."""
        tagger = self.tagger if any(each.finds_code for each in members) else None
        unlabelled = self.unlabelled if any(each.pseudo_labels for each in members) else None
        return self.changed(members=tuple(members), tagger=tagger, unlabelled=unlabelled)

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))


def bundled_recipes() -> dict[str, str]:
    """The text of each bundled recipe by its name, presets first.

    Members that presets share are written once, and pasted in here, so that a copy stands alone.
    """
    folder = resources.files("ordinate") / "recipes"

    def whole(file: str) -> str:
        return _INCLUDE.sub(lambda line: whole(line[1]), (folder / file).read_text("utf-8"))

    names = sorted(file.name.removesuffix(".toml") for file in folder.iterdir() if file.is_file())
    return {name: whole(f"{name}.toml") for name in (*get_args(Preset), *names)}


def load_recipe(name_or_file: str | Path) -> Recipe:
    name = str(name_or_file)
    bundled = bundled_recipes()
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
