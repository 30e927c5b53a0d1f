"""A setting is declared once: what follows from that for flags, keywords and errors."""

import ast
import inspect
import pickle
import re
from pathlib import Path

import pytest
import typer
from serving import client

import ordinate
from ordinate import OrdinateError
from ordinate.cli.main import app
from ordinate.errors import flag_of

COMMANDS = typer.main.get_command(app).commands
ONLY_FLAGS = {
    "evaluate": {"min", "json"},
    "decode": {"apply", "out", "json"},
    "summarise": {"json"},
}


@pytest.mark.parametrize(
    "name", ["fit", "compress", "predict", "explain", "evaluate", "decode", "summarise"]
)
def test_a_commands_flags_are_its_functions_keywords(name):
    function = getattr(ordinate, name)
    keywords = set(inspect.signature(function).parameters)
    assert {each.name for each in COMMANDS[name].params} == keywords | ONLY_FLAGS.get(name, set())
    assert all(f"\n{each}: " in function.__doc__ for each in keywords)


def test_a_command_refuses_a_setting_that_it_would_not_use(command, simulate):
    with pytest.raises(OrdinateError, match='no option "time_format"'):
        ordinate.evaluate(simulate(), targets="quality", time_format="day-first")
    code, _, message = command("summarise", "t.csv", "--by", "system", "--metric", "qwk")
    assert (code, "No such option" in message) == (2, True)


def test_every_flag_that_a_message_names_exists():
    known = {name for each in COMMANDS.values() for flag in each.params for name in flag.opts}
    named = set()
    for file in Path(ordinate.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                text = re.sub(r'`ray .*?`|"--a"', "", node.value)
                named.update(re.findall(r"(?<![^\s(])--[a-z][a-z-]*", text))
    assert flag_of("as_of") in named
    assert named - known == {"--version"}


def test_each_interface_names_its_own_options(command, event_run, tmp_path):
    (tmp_path / "t.csv").write_text("who\np1\n")
    assert (
        "Give the log with --events." in command("predict", event_run.path, tmp_path / "t.csv")[2]
    )
    with pytest.raises(OrdinateError) as raised:
        event_run.predict(tmp_path / "t.csv")
    assert str(pickle.loads(pickle.dumps(raised.value))).endswith("Give the log with `events`.")
    with client(event_run) as http:
        detail = http.post("/predict", json={"rows": [{"who": "p1"}]}).json()["detail"]
    assert detail.endswith("Give the log with `events`.")


def test_a_users_value_that_looks_like_a_flag_stays_as_it_is(run, simulate):
    with pytest.raises(OrdinateError, match='no column "a --b"'):
        run.predict(simulate(3), keep="a --b")
