"""Signs in the wording of the rated text, which need no encoder and no list of any language."""

import zlib
from collections.abc import Iterator

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.features.ngrams import BITS
from ordinate.features.passages import densest_passage
from ordinate.features.store import FeatureStore
from ordinate.model.familiarity.check import FAINT, MINOR, Check, Graded, Rare, Signs, of_columns
from ordinate.tables.categories import category_code

_USUAL_NEW_WORDS = 0.15
"""A passage stands out only where more than this share of its words are new."""


class Letters(Check):
    """Another script or language, gibberish, or one phrase over and over."""

    name = "letters"
    about = "have unusual letters or spelling"

    def profile(self, store: FeatureStore, rows: Ints) -> Tensors:
        counts = store.characters(_rated(store))[rows]
        return {"ngrams": _seen_twice(counts.indices)}

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        counts = store.characters(_rated(store))[rows]
        unseen = counts @ (1 - np.unpackbits(profile["ngrams"]).astype(np.float32))
        yield Graded(unseen / (counts.sum(axis=1) + 10), MINOR)
        starts = [store.inputs.texts[-1][row][:1000].encode() for row in rows]
        packing = [max(len(text) / len(zlib.compress(text, 1)), 2) for text in starts]
        yield Graded(np.log(packing), FAINT)


class Lengths(Check):
    """A text or a history that is much longer or shorter than the rated ones."""

    name = "lengths"
    about = "have a history of unusual length"

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        lengths = log_lengths(store)[rows]
        for word, side in (("long", lengths), ("short", -lengths)):
            for column, values in enumerate(side.T):
                # Many rows share a context, and would all be flagged with it.
                weight = FAINT if column < _rated(store) else MINOR
                names = store.inputs.schema.texts[column : column + 1]
                yield Graded(values, weight, about=of_columns(f"an unusually {word}", names))


class Copies(Check):
    """A text that says everything twice, holds all of a context, or has nothing but a context's.

    Each sign counts what is *not* a copy: honest texts repeat and quote much, but hardly ever all.
    """

    name = "copies"
    about = "repeat themselves or copy their prompt"

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        rated = _rated(store)
        letters = store.characters(rated)[rows]
        # Some honest lists have few runs of letters just once, but many an odd number of times.
        for unpaired in (letters.data == 1, letters.data % 2 == 1):
            counts = np.diff(np.append([0], np.cumsum(unpaired))[letters.indptr])
            yield Graded(_scarcity(counts, np.diff(letters.indptr)), MINOR)
        contexts = store.inputs.schema.contexts
        for context in contexts:
            text, other = (store.words(column)[rows] for column in (rated, context))
            shared = np.diff(text.multiply(other).tocsr().indptr)
            sizes = np.column_stack([np.diff(text.indptr), np.diff(other.indptr)])
            yield Graded(_scarcity(sizes - shared[:, None], sizes), 3 * MINOR / len(contexts))


class Prompts(Check):
    """A context that no rated row had. That is rare only where the score is for known prompts."""

    name = "prompts"
    about = "answer a new prompt"

    def profile(self, store: FeatureStore, rows: Ints) -> Tensors:
        profile: Tensors = {}
        for column in range(_rated(store)):
            known, counts = np.unique(_prompt_codes(store, column)[rows], return_counts=True)
            profile[str(column)] = known[counts > 1]
        return profile

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        for column in range(_rated(store)):
            is_known = np.isin(_prompt_codes(store, column)[rows], profile[str(column)])
            yield Rare(~is_known[:, None])


class BlankContexts(Check):
    """A missing question or reference, where the rated rows had theirs."""

    name = "blanks"

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        names = store.inputs.schema.texts[:-1]
        yield Rare(store.lengths()[rows, : len(names)] == 0, about=of_columns("no", names))


class Passages(Check):
    """A passage on another subject: it is rich in words new to the rated texts and the context."""

    name = "passages"
    about = "have a passage of unfamiliar words"

    def profile(self, store: FeatureStore, rows: Ints) -> Tensors:
        words = store.word_order(_rated(store))
        distinct = store.once(("distinct words",), lambda: list(map(np.unique, words)))
        return {"words": _seen_twice(np.concatenate([distinct[row] for row in rows]))}

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        *contexts, texts = map(store.word_order, (*store.inputs.schema.contexts, _rated(store)))
        unseen = np.unpackbits(profile["words"]) == 0
        in_context = np.zeros(2**BITS, bool)
        signs = np.zeros((len(rows), 2))
        for place, row in enumerate(rows):
            given = np.concatenate([texts[row][:0], *(context[row] for context in contexts)])
            in_context[given] = True
            new = unseen[texts[row]] & ~in_context[texts[row]]
            in_context[given] = False
            if not new.any():
                continue
            # A poor speller has new words all through, so also compare the text with itself.
            own_share = new.mean()
            signs[place, 0] = np.log1p(densest_passage(new, _USUAL_NEW_WORDS))
            signs[place, 1] = densest_passage(new, own_share) / np.sqrt(len(new) + 20)
        yield Graded(signs, 6 * MINOR)


def log_lengths(store: FeatureStore) -> Floats:
    """[rows, each text and then the history]"""
    return np.log(store.lengths() + 20.0)


def _rated(store: FeatureStore) -> int:
    return len(store.inputs.texts) - 1


def _seen_twice(hashes: Ints) -> Ints:
    """A bit for each hash. What only one writer wrote leaves no trace in a saved model."""
    return np.packbits(np.bincount(hashes, minlength=2**BITS) > 1)


def _scarcity(part: Ints, whole: Ints) -> Floats:
    """0 where the part is the whole. Where it is nothing, the more the larger the whole."""
    return np.log((whole + 1) / (part + 1))


def _prompt_codes(store: FeatureStore, column: int) -> Ints:
    def compute() -> Ints:
        texts, rows = store.distinct(column)
        return np.array([category_code(text) for text in texts], np.int64)[rows]

    return store.once(("prompt codes", column), compute)
