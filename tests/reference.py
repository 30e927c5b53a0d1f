"""Writes the reference pages from the code. A test checks that they are current."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer

from ordinate import recipe
from ordinate.cli.main import app

SECTIONS = {
    "Top level": recipe.Recipe,
    "`[columns]`": recipe.Columns,
    "`[reading]`": recipe.Reading,
    "`[decoding]`": recipe.Decoding,
    "`[[rules]]`": recipe.Rule,
    '`[[members]]` of kind `"ngrams"`': recipe.Ngrams,
    '`[[members]]` of kind `"linear"`, `"kernel"` or `"mlp"`': recipe.Frozen,
    '`[[members]]` of kind `"network"`': recipe.Network,
    "`[[members.towers]]`": recipe.Tower,
    '`[[members]]` of kind `"trees"`': recipe.Trees,
    '`[[members]]` of kind `"history"`': recipe.History,
    "`[members.training]` and `[tagger.training]`": recipe.Training,
    "`[tagger]`": recipe.Tagger,
}


def row(name, field):
    default = (
        ""
        if field.default is None
        else "required"
        if field.is_required()
        else f"`{json.dumps(field.default)}`"
    )
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    choices = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
    return f"| `{name}` | {default} | {field.description.replace('<pre>', '`<pre>`')}{choices} |"


def settings_page():
    lines = [
        "# Recipe settings",
        "",
        "Generated from the code by `make reference`. [Recipes](recipes.md) shows how to use them.",
    ]
    for title, section in SECTIONS.items():
        lines += ["", f"## {title}", "", "| setting | default | meaning |", "| --- | --- | --- |"]
        lines += [
            row(name, field) for name, field in section.model_fields.items() if field.description
        ]
    return "\n".join(lines) + "\n"


def commands_page():
    lines = [
        "# Commands",
        "",
        "Generated from the code by `make reference`. `ordinate COMMAND --help` prints the same.",
    ]
    commands, shared = typer.main.get_command(app).commands, {}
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
            if getattr(each, "rich_help_panel", None) == "Reading":
                shared[row] = None
            else:
                lines.append(row)
    lines += ["", "## Wherever a table is read", "", "| | |", "| --- | --- |", *shared]
    return "\n".join(lines) + "\n"


DOCS = Path(__file__).parents[1] / "docs"
PAGES = {DOCS / "settings.md": settings_page, DOCS / "commands.md": commands_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        file.write_text(page())
