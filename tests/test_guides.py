"""Each guide's commands, as they stand in it, on simulated files and a tiny encoder."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from logs import course

DOCS = Path(__file__).parents[1] / "docs"


def essays(table):
    table = table.select(pupil="id", essay="answer", mark="quality")
    table.write_excel("marks.xlsx")
    table.drop("mark")[:4].write_excel("new.xlsx")
    return "rated.xlsx", ["pupil", "essay", "mark", "mark_raw", "mark_low", "mark_high", "flags"]


def judge(table):
    table = table.rename({"question": "prompt"}).with_columns(system=pl.row_index() % 2)
    table.select("id", "prompt", "system", helpfulness="quality").write_csv("judged.csv")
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
    return "kept.parquet", ["id", "text"]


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


@pytest.mark.parametrize("guide", [essays, judge, quest, corpus, courses])
def test_a_guide(guide, command, simulate, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result, columns = guide(simulate())
    for language, block in re.findall(
        r"```(\w+)\n(.*?)```", (DOCS / f"guides/{guide.__name__}.md").read_text(), re.DOTALL
    ):
        if language == "python":
            exec(block)
            continue
        for line in block.replace("\\\n", "").splitlines():
            words = shlex.split(line)[1:]
            code, out, notes = command(
                *words, *["--encoder", encoder, "--folds", 2] * (words[0] == "fit")
            )
            assert code == 0, notes
    if result:
        read = {".xlsx": pl.read_excel, ".csv": pl.read_csv, ".parquet": pl.read_parquet}[
            Path(result).suffix
        ]
        assert read(result).columns == columns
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
