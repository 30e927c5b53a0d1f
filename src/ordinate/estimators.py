"""The decoders and a text model as scikit-learn estimators. They need the extra `sklearn`."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

import ordinate
from ordinate.calibration.any_scores import fit_decoder
from ordinate.errors import OrdinateError
from ordinate.extras import require
from ordinate.metrics.agreement import agreement
from ordinate.outputs.columns import RAW
from ordinate.progress import quiet
from ordinate.scale import default_metric
from ordinate.settings.sections import DecoderName, Metric
from ordinate.sources import StrPath

require("sklearn")

from sklearn.base import BaseEstimator, RegressorMixin, clone  # noqa: E402
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict  # noqa: E402
from sklearn.utils import InputTags, get_tags  # noqa: E402
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data  # noqa: E402


class RatingDecoder(RegressorMixin, BaseEstimator):
    """Turns scores into ratings as the metric rewards.

    With an `estimator`, the decoder is fitted on that regressor's out-of-fold scores, by `cv`.
    With none, `X` is one column of scores.

    >>> RatingDecoder().fit([0.1, 0.2, 0.5, 0.6, 0.9], [1, 1, 2, 2, 3]).predict([0, 1]).tolist()
    [1.0, 3.0]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        metric: Metric | None = None,
        method: DecoderName = "auto",
        levels: str | Sequence[float] | None = None,
        cv: Any = None,
    ) -> None:
        self.estimator = estimator
        self.metric = metric
        self.method = method
        self.levels = levels
        self.cv = cv

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is None:
            tags.input_tags.one_d_array = True
        else:
            tags.input_tags = replace(get_tags(self.estimator).input_tags)
        return tags

    def fit(self, X: Any, y: ArrayLike, groups: Any = None, sample_weight: Any = None) -> Self:
        y = column_or_1d(y, warn=True)
        validate_data(self, X, skip_check_array=True)
        if self.estimator is not None:
            cv = self.cv or 5
            if isinstance(cv, int):
                cv = (KFold if groups is None else GroupKFold)(cv, shuffle=True, random_state=0)
            params = {} if sample_weight is None else {"sample_weight": sample_weight}
            self.estimator_ = clone(self.estimator).fit(X, y, **params)
            X = cross_val_predict(self.estimator, X, y, groups=groups, cv=cv, params=params)
        options: Any = {"metric": self.metric, "method": self.method, "levels": self.levels}
        self.decoder_ = fit_decoder(column_or_1d(X), y, weights=sample_weight, **options)
        self.metric_ = self.metric or default_metric([self.decoder_.decoder.scale])
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        scores = X if self.estimator is None else self.estimator_.predict(X)
        return self.decoder_(column_or_1d(scores))

    def score(self, X: Any, y: ArrayLike, sample_weight: Any = None) -> float:
        """The fitted metric. RMSE is negated, since scikit-learn takes higher to be better."""
        truth = column_or_1d(y).astype(float)
        score = agreement(self.metric_, truth, self.predict(X), sample_weight)
        return -score if self.metric_ == "rmse" else score


class TextRater(RegressorMixin, BaseEstimator):
    """`ordinate.fit` on a list of texts, or on a frame of them with the rated one last.

    `y` is one target or several, as numbers or names. `run_` is the fitted `Run`, in a temporary
    folder that lasts as long as the estimator and is pickled with it.
    """

    def __init__(
        self,
        *,
        preset: str | None = None,
        recipe: StrPath | None = None,
        encoder: StrPath | None = None,
        metric: Metric | None = None,
        levels: str | Sequence[str] | Sequence[float] | None = None,
        folds: int | None = None,
        seed: int | None = None,
        device: str = "auto",
    ) -> None:
        self.preset = preset
        self.recipe = recipe
        self.encoder = encoder
        self.metric = metric
        self.levels = levels
        self.folds = folds
        self.seed = seed
        self.device = device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = InputTags(one_d_array=True, string=True, allow_nan=True)
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: ArrayLike, groups: Any = None, sample_weight: Any = None) -> Self:
        texts = self._texts(X, reset=True)
        ratings = _columns(y, "rating")
        given = {"group": groups, "weight": sample_weight}
        extra = {name: np.asarray(v).tolist() for name, v in given.items() if v is not None}
        if len({len(texts), len(ratings), *map(len, extra.values())}) > 1:
            raise OrdinateError("X, y, groups and sample_weight must have the same number of rows.")
        table = pl.DataFrame(texts.to_dict() | ratings.to_dict() | extra)
        self._folder = TemporaryDirectory()
        self._is_flat = np.ndim(y) == 1
        options = self.get_params() | {name: name for name in extra}
        options |= {"text": texts.columns, "targets": ratings.columns}
        self.run_ = ordinate.fit(table, out=self._folder.name, **options)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The ratings, on the scale of `y`."""
        return self._predicted(X, "")

    def decision_function(self, X: Any) -> NDArray[Any]:
        """The estimates of the mean rating, before decoding."""
        return self._predicted(X, RAW)

    def score(self, X: Any, y: ArrayLike, sample_weight: Any = None) -> float:
        """The fitted metric. RMSE is negated, since scikit-learn takes higher to be better."""
        check_is_fitted(self)
        truth = _columns(y, "rating")
        metric = self.run_.metrics["metric"]
        weights = np.ones(len(truth)) if sample_weight is None else sample_weight
        scales = self.run_.model.scales.items()
        levels = [f"{name}={','.join(scale.names)}" for name, scale in scales if scale.names]
        options = {"targets": truth.columns, "weight": "weight", "metric": metric, "levels": levels}
        truth = truth.with_columns(pl.Series("weight", weights))
        with quiet():
            score = ordinate.evaluate(self.run_.predict(self._texts(X)), truth, **options)["score"]
        return np.nan if score is None else float(-score if metric == "rmse" else score)

    def _texts(self, X: Any, reset: bool = False) -> pl.DataFrame:
        """Columns are read by their place, so they must be those of the fit, in its order."""
        if isinstance(X, str):
            raise OrdinateError("X is one text.\nGive a list of them.")
        texts = _columns(X, "text")
        named = X if hasattr(X, "columns") else np.empty(texts.shape)
        validate_data(self, named, reset=reset, skip_check_array=True)
        return texts

    def _predicted(self, X: Any, suffix: str) -> NDArray[Any]:
        check_is_fitted(self)
        rated = self.run_.predict(self._texts(X), flags=False)
        values: NDArray[Any] = rated.select(
            name + suffix for name in self.run_.model.targets
        ).to_numpy()
        return values[:, 0] if self._is_flat else values

    def __getstate__(self) -> dict[str, Any]:
        state = dict(self.__dict__)
        if run := state.pop("run_", None):
            with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
                for file in run.path.rglob("*"):
                    archive.write(file, file.relative_to(run.path))
            state["_folder"] = packed.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ |= state
        if "_folder" in state:
            self._folder = TemporaryDirectory()
            zipfile.ZipFile(io.BytesIO(state["_folder"])).extractall(self._folder.name)
            self.run_ = ordinate.Run(Path(self._folder.name), self.device)


def _columns(values: Any, name: str) -> pl.DataFrame:
    """A list, an array or a frame as columns, named by their place."""
    array = np.array(values.to_numpy() if hasattr(values, "to_numpy") else values, object)
    columns = np.atleast_2d(array.T)
    cells = ([None if v is None or v != v else str(v) for v in column] for column in columns)
    return pl.DataFrame([pl.Series(f"{name}_{n}", c, pl.String) for n, c in enumerate(cells, 1)])
