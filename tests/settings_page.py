"""Writes docs/settings.md from the recipe's own fields. A test checks that the page is current."""

import json
from typing import Literal, get_args, get_origin

from ordinate import recipe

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
        "Generated from the code by `make docs/settings.md`. [Recipes](recipes.md) shows how to "
        "use them.",
    ]
    for title, section in SECTIONS.items():
        lines += ["", f"## {title}", "", "| setting | default | meaning |", "| --- | --- | --- |"]
        lines += [
            row(name, field) for name, field in section.model_fields.items() if field.description
        ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(settings_page(), end="")
