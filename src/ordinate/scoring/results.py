"""The figures of metrics.json as typed values. docs/trust.md says what each one means."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from ordinate.errors import OrdinateError
from ordinate.settings.sections import Metric
from ordinate.storage.run_folder import METRICS

Figure = float | None
Interval = list[float] | None


class Result(BaseModel):
    """A field that was never given is left out of the JSON. One given as None is null."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True, defer_build=True)

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}

    def plus(self, **more: Any) -> Self:
        return type(self)(**self.given() | more)

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, by_alias=True)


class Score(Result):
    score: Figure
    interval: Interval
    n: int


class Agreement(Score):
    """Of pairs, only the last two figures are given. Of ratings, all but those."""

    raw: Figure = None
    baseline: Figure = None
    qwk: Figure = None
    spearman: Figure = None
    pearson: Figure = None
    rmse: Figure = None
    exact: Figure = None
    adjacent: Figure = None
    accuracy: Figure = None
    with_ties: Figure = None
    intervals: dict[str, Interval]
    reason: str | None = None


class Gap(Result):
    smd: Figure = None
    smd_interval: Interval = None
    difference: Figure = None


class Taste(Result):
    """How often the model and people choose one kind of text, such as the longer."""

    model: Figure
    people: Figure
    difference: Figure
    interval: Interval


class Subgroup(Gap, Agreement):
    small: bool


class LengthBand(Gap):
    shortest: int = Field(alias="from")
    longest: int = Field(alias="to")


class Confusion(Result):
    levels: list[str]
    counts: list[list[int]]


class OtherPrompts(Score):
    holds_for: str


class WithHistory(Score):
    auc: Figure


class Rater(Result):
    count: int
    shared: int
    severity: Figure = None
    team: int = 1
    agreement: Figure
    model_agreement: Figure
    model_difference: Figure = None


class Side(Result):
    """The rows on one side of a cut."""

    name: str
    n: int
    precision: Figure
    recall: Figure
    reach: dict[str, float]
    """By a number of rows, taken from this end of the estimates, how many of them are on it."""


class CutFigures(Result):
    auc: Figure
    interval: Interval
    below: Side
    above: Side


class ChanceBand(Result):
    said: float
    happened: float
    n: int


class Reliability(Result):
    of: str | None = None
    """The side of a cut whose chance this is. Otherwise, it is every level's."""
    error: float
    error_by_luck: float
    log_loss: float
    baseline_log_loss: float
    bands: list[ChanceBand]


class Scoped(Agreement):
    auc: Figure = None
    precision: Figure = None
    recall: Figure = None
    moments: dict[str, Entry] = {}
    raters: dict[str, Rater] = {}
    holds_for: str | None = None
    scope: str | None = None
    other_prompts: OtherPrompts | None = None


class Entry(Scoped):
    """Of one target, or of one of its tasks or moments."""

    tasks: dict[str, Entry] = {}
    n_several: int | None = None
    human_qwk: Figure = None
    single_rater_qwk: Figure = None
    prmse: Figure = None
    human_accuracy: Figure = None
    single_rater_accuracy: Figure = None
    ties: int = 0
    yardstick: Figure = None
    tastes: dict[str, Taste] = {}
    confusion: Confusion | None = None
    cut: str | None = None
    cuts: dict[str, CutFigures] = {}
    with_history: WithHistory | None = None
    calibration: Reliability | None = None
    smd: Figure = None
    verdict: str = ""
    verdict_reason: str = ""
    unscored: int = 0
    subgroups: dict[str, dict[str, Subgroup]] = {}
    by_length: list[LengthBand] = []


class MemberScore(Result):
    name: str
    raw: Figure
    raw_without: Figure
    weight: float


class Referral(Result):
    """The score where people take some `rows`, or a `share` of them."""

    rows: int = 0
    share: int | float = 0
    score: Figure
    at_random: Figure


class CurvePoint(Result):
    rows: int
    spearman: Figure = None
    accuracy: Figure = None
    interval: Interval


class LearningCurve(Result):
    member: str
    points: list[CurvePoint]
    gain_of_doubling: Figure
    gain_interval: Interval
    more_ratings: str


class Size(Result):
    encoder: str
    score: Figure
    kept: Figure
    keeps_share: bool
    speed_up: float


class Compression(Result):
    teacher: Figure
    student: Figure
    kept: Figure
    kept_interval: Interval
    speed_up: float
    encoder: str = ""
    share: float = 0
    sizes: list[Size] = []


class Metrics(Scoped):
    """Those after `notes` come only from a fit."""

    metric: Metric
    targets: dict[str, Entry]
    length_unit: str = ""
    notes: list[str] = []
    rows: int = 0
    groups: int = 0
    folds: int = 0
    members: list[MemberScore] = []
    encoders: dict[str, str] = {}
    """By name, how the model runs each on a CPU: in int8 or in floats."""
    flags: dict[str, Referral] = {}
    referral: list[Referral] = []
    learning_curve: LearningCurve | None = None
    compression: Compression | None = None
    seconds: float = 0

    @classmethod
    def of_run(cls, run: Path) -> Self:
        try:
            return cls.model_validate_json((run / METRICS).read_bytes(), extra="ignore")
        except (FileNotFoundError, NotADirectoryError, ValueError) as error:
            raise OrdinateError(
                f"{run} is not a finished run: it has no whole {METRICS}."
            ) from error
