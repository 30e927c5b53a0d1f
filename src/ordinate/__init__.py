"""Ordinate learns to give the ratings that people gave, and says how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ordinate.api.decoding import decode as decode
    from ordinate.api.learning import compress as compress
    from ordinate.api.learning import fit as fit
    from ordinate.api.rating import explain as explain
    from ordinate.api.rating import load as load
    from ordinate.api.rating import predict as predict
    from ordinate.api.run import Run as Run
    from ordinate.api.scoring import compare as compare
    from ordinate.api.scoring import evaluate as evaluate
    from ordinate.api.scoring import summarise as summarise
    from ordinate.calibration.any_scores import fit_decoder as fit_decoder
    from ordinate.errors import OrdinateError as OrdinateError
    from ordinate.model.model import Model as Model

__version__ = "0.1.0"

_NAMES = {
    "api.decoding": ["decode"],
    "api.learning": ["compress", "fit"],
    "api.rating": ["explain", "load", "predict"],
    "api.run": ["Run"],
    "api.scoring": ["compare", "evaluate", "summarise"],
    "calibration.any_scores": ["fit_decoder"],
    "errors": ["OrdinateError"],
    "model.model": ["Model"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
if not TYPE_CHECKING:  # a type checker cannot compute this, and goes by the imports above
    __all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that each command loads only what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'ordinate' has no attribute {name!r}")
    return getattr(import_module(f"ordinate.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
