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
    with pytest.raises(OrdinateError, match=r"my --raw-data\.csv does not exist"):
        run.predict("my --raw-data.csv")


def test_a_value_in_a_remedy_is_written_as_each_interface_needs_it():
    error = OrdinateError('Give --levels="not good,good", or --missing="-9".')
    assert str(error) == 'Give levels="not good,good", or missing="-9".'
    assert error.with_flags() == 'Give --levels "not good,good", or --missing -9.'


def test_a_misplaced_setting_names_every_section_that_has_it(command, tmp_path):
    (tmp_path / "r.toml").write_text("encoder = 'x'")
    assert "of: tagger, linear, kernel, mlp, network." in command("recipes", tmp_path / "r.toml")[2]


def test_a_field_over_http_takes_what_its_keyword_does(run):
    row = {"question": "a", "answer": "b"}
    with client(run) as http:
        reply = http.post("/predict", json={"rows": [row], "missing": -999, "keep": "answer"})
        fields = http.get("/openapi.json").json()["components"]["schemas"]["Question"]["properties"]
    assert reply.json()["predictions"][0]["answer"] == "b"
    assert fields["ratings_only"]["type"] == "boolean"


def test_a_default_that_is_spelt_out_is_no_other_option(run, simulate, tmp_path):
    for name, options in (("a.csv", {}), ("b.csv", {"flags": True, "missing": []})):
        simulate(3, seed=len(options)).write_csv(tmp_path / name)
        ordinate.predict(run, tmp_path / name, out=tmp_path / "rated", **options)
    assert sorted(file.name for file in (tmp_path / "rated").glob("*.csv")) == ["a.csv", "b.csv"]
