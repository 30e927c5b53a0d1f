"""Writes the reference pages from the code. A test checks that they are current."""

import json
from pathlib import Path
from typing import get_args

import typer

from ordinate.cli.main import app
from ordinate.members.kinds import AnyMember
from ordinate.members.member import Member
from ordinate.members.network.settings import Tower
from ordinate.recipe import Recipe
from ordinate.settings.options import choices_of
from ordinate.settings.sections import Columns, Decoding, Reading, Rule
from ordinate.settings.training import Tagger, Training

KINDS = get_args(get_args(AnyMember)[0])
SECTIONS = {
    "Top level": Recipe,
    "`[columns]`": Columns,
    "`[reading]`": Reading,
    "`[decoding]`": Decoding,
    "`[[rules]]`": Rule,
    "`[[members]]` of any kind": Member,
    **{f'`[[members]]` of kind `"{kind.__name__.lower()}"`': kind for kind in KINDS},
    "`[[members.towers]]`": Tower,
    "`[members.training]` and `[tagger.training]`": Training,
    "`[tagger]`": Tagger,
}


def row(name, field):
    default = (
        ""
        if field.default is None
        else "required"
        if field.is_required()
        else f"`{json.dumps(field.default)}`"
    )
    choices = choices_of(field.annotation)
    choices = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
    return f"| `{name}` | {default} | {field.description.replace('<pre>', '`<pre>`')}{choices} |"


def settings_page():
    lines = [
        "# Recipe settings",
        "",
        "Generated from the code by `make reference`. [Recipes](recipes.md) shows how to use them.",
    ]
    tables = {}
    for title, section in SECTIONS.items():
        shown = Member.model_fields if section in KINDS else ()
        fields = section.model_fields.items()
        rows = tuple(
            row(name, each) for name, each in fields if each.description and name not in shown
        )
        tables[rows] = f"{tables[rows]} or {title.split()[-1]}" if rows in tables else title
    for rows, title in tables.items():
        lines += [
            "",
            f"## {title}",
            "",
            "| setting | default | meaning |",
            "| --- | --- | --- |",
            *rows,
        ]
    return "\n".join(lines) + "\n"


def commands_page():
    lines = [
        "# Commands",
        "",
        "Generated from the code by `make reference`. `ordinate COMMAND --help` prints the same.",
    ]
    commands = typer.main.get_command(app).commands
    for name, command in commands.items():
        places = " ".join(
            each.metavar for each in command.params if each.param_type_name == "argument"
        )
        lines += [
            "",
            f"## `ordinate {name} {places}`",
            "",
            command.help,
            "",
            "| | |",
            "| --- | --- |",
        ]
        for each in command.params:
            flag = (
                [", ".join(each.opts + each.secondary_opts)]
                if each.param_type_name == "option"
                else []
            )
            usage = " ".join([*flag, each.metavar or ""]).strip().replace("|", r"\|")
            row = f"| `{usage}` | {each.help}{' Required.' * bool(flag and each.required)} |"
            lines.append(row)
    return "\n".join(lines) + "\n"


DOCS = Path(__file__).parents[1] / "docs"
PAGES = {DOCS / "settings.md": settings_page, DOCS / "commands.md": commands_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        file.write_text(page())
