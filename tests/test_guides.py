"""Each guide's commands, as they stand in it, on simulated files and a tiny encoder."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from logs import START, course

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
    table, log = course(60)
    result = np.array(["Withdrawn", "Fail", "Pass", "Distinction"])[table["grade"] - 1]
    table = table.select(student="who", result=result, gender=pl.row_index() % 2)
    table = table.with_columns(year=2023 + pl.row_index() % 3)
    table = table.with_columns(began=pl.datetime("year", 10, 1))
    table.filter(pl.col("year") < 2025).write_csv("results.csv")
    table.filter(year=2025).select("student").write_csv("class.csv")
    log.join(table, left_on="who", right_on="student").select(
        student="who", time=pl.col("when") - START + pl.col("began"), activity="what", score="mark"
    ).write_csv("log.csv")
    chances = [f"result_p_{each}" for each in ("Withdrawn", "Fail", "Pass", "Distinction")]
    return "monday.csv", [
        "student",
        "result",
        "result_raw",
        *chances,
        "result_p_below_Pass",
        "flags",
    ]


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
            quicker = ["--encoder", encoder, *["--folds", 2] * ("--forward" not in words)]
            code, out, notes = command(*words, *quicker * (words[0] == "fit"))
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
