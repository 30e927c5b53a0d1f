"""Which part of a text that is too long is kept."""

from collections.abc import Sequence

from ordinate.settings.training import Crop


def kept_spans(length: int, budget: int, crop: Crop) -> list[slice]:
    """The parts of `length` tokens or characters that `crop` keeps within `budget`."""
    spare = length - budget
    if spare <= 0:
        return [slice(0, length)]
    match crop:
        case "start":
            return [slice(0, budget)]
        case "end":
            return [slice(spare, length)]
        case "middle":
            return [slice(spare // 2, spare // 2 + budget)]
        case "ends":  # a post states its problem first and its question last
            head = budget - budget // 2
            return [slice(0, head), slice(head + spare, length)]


def share_budget(lengths: Sequence[int], budget: int, whole: Sequence[int] = ()) -> list[int]:
    """Divide a budget: to the `whole` texts first, then equally, passing on what is spare."""
    shares = [0] * len(lengths)
    rest = sorted(set(range(len(lengths))) - set(whole), key=lambda place: lengths[place])
    for place in whole:
        shares[place] = min(lengths[place], budget - sum(shares))
    for done, place in enumerate(rest):
        shares[place] = min(lengths[place], (budget - sum(shares)) // (len(rest) - done))
    return shares


def crop_text(text: str, budget: int, crop: Crop = "ends") -> str:
    return " ".join(text[span] for span in kept_spans(len(text), budget, crop))
