"""The public data sets, and what Ordinate is told about each: its columns and its metric only."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from ordinate.dataset.dataset import load_dataset
from ordinate.settings.requests import Request

QUEST_TARGETS = "question_asker_intent_understanding..answer_well_written"
TRAITS = ["aspect_relevance", "self_coherence", "sentiment_consistency", "readability"]
QUALITIES = ["coherence", "consistency", "fluency", "relevance"]
SUMMEVAL = {
    "text": ["article", "summary"],
    "targets": [f"{each}={each}_1,{each}_2,{each}_3" for each in QUALITIES],
    "id": "id",
    "group": "document",
    "metric": "spearman",
}


@dataclass(frozen=True)
class DataSet:
    file: str
    options: dict
    test: str | None = None
    """A file of further rated rows, which no setting was chosen on."""

    @property
    def scoring(self):
        """The options that `evaluate` takes."""
        shared = ("targets", "id", "task", "group", "metric")
        return {name: each for name, each in self.options.items() if name in shared}

    def split(self, table):
        """Its table's rows outside the first fold, and those in it."""
        is_first = load_dataset(table, None, Request.of(**self.options)).fold == 0
        return table.filter(~is_first), table.filter(is_first)

    def flags(self):
        """The options as the command line takes them."""
        return [
            word
            for name, values in self.options.items()
            for value in ([values] if isinstance(values, str) else values)
            for word in ("--target" if name == "targets" else f"--{name.replace('_', '-')}", value)
        ]


SETS = {
    "quest": DataSet(
        "quest/train.csv",
        {
            "text": ["question_title", "question_body", "answer"],
            "targets": QUEST_TARGETS,
            "id": "qa_id",
            "fold": "fold",
            "group": "question_title",
        },
    ),
    "ellipse": DataSet(
        "ellipse/train.csv",
        {
            "text": ["full_text"],
            "targets": "cohesion..conventions",
            "id": "text_id",
            "metric": "rmse",
        },
    ),
    "asap-sas": DataSet(
        "asap-sas/train.csv",
        {"text": ["EssayText"], "targets": "Score1", "id": "Id", "task": "EssaySet"},
        test="asap-sas/test.csv",
    ),
    "mohler": DataSet(
        "mohler/answers.csv",
        {
            "text": ["question", "reference", "answer"],
            "targets": "score",
            "id": "id",
            "group": "question",
            "metric": "spearman",
        },
    ),
    "summeval": DataSet("summeval/train.csv", SUMMEVAL),
    "summeval-judged": DataSet(
        "summeval/train.csv", SUMMEVAL | {"feature": [f"gpt4o_{each}" for each in QUALITIES]}
    ),
    "opinsummeval": DataSet(
        "opinsummeval/train.csv",
        {
            "text": ["reviews", "summary"],
            "targets": [f"{trait}={trait}_1,{trait}_2" for trait in TRAITS],
            "id": "id",
            "group": "business",
            "metric": "spearman",
        },
    ),
    "emobank": DataSet(
        "emobank/ratings.parquet",
        {
            "text": ["text"],
            "targets": "valence..dominance",
            "id": "id",
            "rater": "rating",
            "group": "document",
        },
    ),
}

OULAD = DataSet(
    "oulad/outcomes.csv",
    {
        "targets": "final_result",
        "levels": "Withdrawn,Fail,Pass,Distinction",
        "id": "enrolment",
        "fold": "fold",
        "group": "student",
        "feature": "course",
        "entity": "enrolment",
        "time": "time",
        "event": ["event", "item", "clicks", "score"],
        "as_of": "as_of",
    },
)
OULAD_LOG = "oulad/events.parquet"


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the data folder: see docs/benchmarks.md")
    return arguments
