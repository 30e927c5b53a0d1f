"""Whether a table's texts need an encoder that reads more than English."""

from collections import Counter
from collections.abc import Sequence

_SAMPLE = 300
_CHARACTERS = 600
_CONFIDENT = 0.9
_SHARE = 0.05


def other_language(columns: Sequence[Sequence[str]]) -> str | None:
    """The commonest other language, as an ISO code, if some column is noticeably not in English.

    Only confident guesses count: short answers, misspellings and code are often taken for
    another language, but rarely with confidence.
    """
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    for texts in columns:
        sample = [text[:_CHARACTERS] for text in texts[:: max(1, len(texts) // _SAMPLE)] if text]
        guesses = (identifier.classify(text) for text in sample)
        languages = Counter(language for language, chance in guesses if chance > _CONFIDENT)
        others = Counter({code: n for code, n in languages.items() if code not in ("en", "zxx")})
        if others.total() > max(_SHARE * len(sample), languages["en"] * _SHARE):
            return str(others.most_common(1)[0][0])
    return None
