"""Each guide's commands, as they stand in it, on simulated files and a tiny encoder."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from logs import course

from ordinate.io.read import read_table
from ordinate.io.write import write_table
from ordinate.settings.sections import Reading

DOCS = Path(__file__).parents[1] / "docs"


def essays(table):
    table = table.select(pupil="id", essay="answer", mark="quality")
    table.write_excel("marks.xlsx")
    table.drop("mark")[:4].write_excel("new.xlsx")
    Path("handed-in").mkdir()
    Path("handed-in/Ann.txt").write_text(table["essay"][0])
    return "rated.xlsx", ["pupil", "essay", "mark", "mark_raw", "mark_low", "mark_high", "flags"]


def judge(table):
    table = table.rename({"question": "prompt"}).with_columns(system=pl.row_index() % 2)
    table.select("id", "prompt", "system", helpfulness="quality").write_csv("judged.csv")
    table.select("id", helpfulness="noise").write_csv("rejudged.csv")
    second = (pl.col("quality") + pl.col("noise") - 2).clip(1, 5)
    table.with_columns(first="quality", second=second)[:90].write_csv("people.csv")
    return None, None


def quest(table):
    targets = {
        "question_asker_intent_understanding": pl.col("noise") / 3,
        "answer_well_written": pl.col("quality") / 5,
    }
    table = table.select(
        "answer", qa_id="id", question_title="question", question_body="question", **targets
    )
    table.write_csv("train.csv")
    table.drop(targets).write_csv("test.csv")
    return "submission.csv", ["qa_id", *targets]


def corpus(table):
    table = table.select("id", "quality", text="answer")
    table[:100].write_csv("sample.csv")
    Path("corpus").mkdir()
    for file in ("more.parquet", "corpus/0.parquet", "corpus/1.parquet"):
        table[100:].drop("quality").write_parquet(file)
    return "kept/1.parquet", ["id", "text", "quality", "quality_raw", "flags"]


def chats(table):
    def turn(role, column):
        return pl.struct(role=pl.lit(role), content=column)

    messages = pl.concat_list(turn("user", "question"), turn("assistant", "answer"))
    review = pl.struct(ratings=pl.concat_list("quality", "quality"))
    table = table.select("id", messages=messages, review=review)
    write_table([table], Path("chats.jsonl.gz"))
    write_table([table.drop("review")[:9]], Path("new.jsonl.gz"))
    return "poor.jsonl", ["id", "messages", "satisfaction", "satisfaction_raw", "flags"]


def pairs(table):
    table = table.rename({"question": "prompt"})
    table.write_csv("pairs.csv")
    table.drop("winner", "judge")[:9].write_csv("new.csv")
    given = ["id", "system_a", "system_b"]
    return "rated.csv", [*given, "a_score", "b_score", "winner", "winner_raw", "flags"]


def courses(_):
    table, log = course(40)
    result = np.array(["Withdrawn", "Fail", "Pass", "Distinction"])[table["grade"] - 1]
    table = table.select(
        student="who", day_60="at", course=pl.lit("maths"), result=result, gender=pl.row_index() % 2
    )
    table.write_csv("results.csv")
    table.select("student", "course")[:3].write_csv("class.csv")
    log.rename({"who": "student", "when": "time", "what": "activity", "mark": "score"}).write_csv(
        "log.csv"
    )
    return "outlook.csv", ["student", "result", "result_raw", "result_low", "result_high", "flags"]


@pytest.mark.parametrize("guide", [essays, judge, chats, pairs, quest, corpus, courses])
def test_a_guide(guide, command, simulate, simulate_pairs, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result, columns = guide(simulate_pairs() if guide is pairs else simulate())
    for language, block in re.findall(
        r"```(\w+)\n(.*?)```", (DOCS / f"guides/{guide.__name__}.md").read_text(), re.DOTALL
    ):
        if language == "python":
            exec(block)
        if language != "sh":
            continue
        for line in block.replace("\\\n", "").splitlines():
            words = shlex.split(line)[1:]
            code, out, notes = command(
                *words, *["--encoder", encoder, "--folds", 2] * (words[0] == "fit")
            )
            assert code == 0, notes
    if result:
        assert read_table(result, Reading()).frame.columns == columns
    else:
        assert "lead on the next" in out


def test_every_link_in_the_docs_leads_somewhere():
    for page in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles
                ], (page, anchor)
