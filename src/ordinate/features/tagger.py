"""The token tagger that finds code in plain text, trained on posts whose HTML marks it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from scipy.special import expit
from torch.nn import functional

from ordinate.arrays import Floats, Ints, Mask, Tensors, ceiling
from ordinate.controls import Controls
from ordinate.encoders.backbone import load_for_training
from ordinate.encoders.folder import Encoder
from ordinate.encoders.tokens import Tokens
from ordinate.encoders.torch_backend import TorchBackend, batches_for, padded_tensors
from ordinate.features.markup import Span, code_by_tags
from ordinate.features.posts import Post
from ordinate.neural.layers import UpperLayers, layers_of
from ordinate.neural.loop import load_learned, optimise
from ordinate.neural.precision import in_mixed_precision
from ordinate.neural.rater import TokenTagger
from ordinate.progress import progress
from ordinate.settings.training import Device, Tagger

_WINDOW = 192


@dataclass(frozen=True)
class Tokenised:
    offsets: Ints
    """[tokens, 2]: where each token starts and stops in the text."""
    windows: list[Tokens]
    own: slice
    """The part of a window that is the text's, and not special tokens."""

    def inside(self, spans: Sequence[Span]) -> Mask:
        """Which tokens lie in any of the spans."""
        edges = [edge for span in spans for edge in span]
        return np.searchsorted(edges, self.offsets.mean(axis=1)) % 2 == 1


def tokenise(encoder: Encoder, texts: Sequence[str]) -> list[Tokenised]:
    template = encoder.template
    room = min(_WINDOW, encoder.facts.positions) - template.overhead(1)
    own = slice(len(template.before), -len(template.after) or None)
    tokenised = []
    for encoding in encoder.tokenizer.encode_batch(list(texts), add_special_tokens=False):
        parts = np.array_split(encoding.ids, ceiling(len(encoding), room)) if encoding.ids else []
        offsets = np.array(encoding.offsets, np.int64).reshape(-1, 2)
        tokenised.append(Tokenised(offsets, [template.wrap([part]) for part in parts], own))
    return tokenised


def train_tagger(
    posts: Sequence[Post], settings: Tagger, encoder: Encoder, device: Device, controls: Controls
) -> Tensors:
    windows, labels = [], []
    for post, text in zip(posts, tokenise(encoder, [post.text for post in posts]), strict=True):
        windows += text.windows
        labels += np.array_split(text.inside(post.code), len(text.windows)) if text.windows else []
    own = text.own
    lengths = np.array([len(window.ids) for window in windows])
    torch.manual_seed(controls.seed)
    tagger = _build(settings, encoder, device)

    def loss(rows: Ints, _: float) -> torch.Tensor:
        logits, wanted = [], []
        for chunk in batches_for(tagger, lengths[rows].tolist(), device):
            batch = padded_tensors([windows[r] for r in rows[chunk]], encoder.facts.pad_id, device)
            output = in_mixed_precision(partial(tagger, *batch), device)
            logits += [v[:size][own] for v, size in zip(output, lengths[rows[chunk]], strict=True)]
            wanted += [labels[row] for row in rows[chunk]]
        truth = torch.tensor(np.concatenate(wanted), dtype=torch.float32, device=device)
        errors = functional.binary_cross_entropy_with_logits
        return errors(torch.cat(logits), truth, reduction="sum") / _WINDOW

    depths = tagger.encoder.depths()
    return optimise(tagger, depths, loss, lengths, settings.training, device, controls)


@dataclass(frozen=True)
class TrainedTagger:
    settings: Tagger
    encoder: Encoder
    device: Device
    learned: Tensors

    def __call__(self, texts: Sequence[str]) -> list[list[Span]]:
        """The spans of code in each text."""
        tokenised = tokenise(self.encoder, texts)
        windows = [window for text in tokenised for window in text.windows]
        logits: dict[int, Floats] = {}
        with progress("Finding code", len(windows)) as advance:
            for places, batch in self._backend.run(windows):
                for place, each in zip(places, batch, strict=True):
                    logits[place] = each[: len(windows[place].ids)]
                advance(len(places))
        in_order = (logits[place] for place in range(len(windows)))
        spans = []
        for text in tokenised:
            chances = expit(np.concatenate([[], *(next(in_order)[text.own] for _ in text.windows)]))
            settings = self.settings
            spans.append(code_by_tags(chances, text.offsets, settings.threshold, settings.shortest))
        return spans

    @cached_property
    def _backend(self) -> TorchBackend:
        tagger = _build(self.settings, self.encoder, self.device)
        load_learned(tagger, self.learned)
        return TorchBackend(tagger, self.encoder.facts.pad_id, self.device)


def _build(settings: Tagger, encoder: Encoder, device: Device) -> TokenTagger:
    training = settings.training
    backbone = load_for_training(encoder, training.encoder_dropout, device)
    layers = UpperLayers(backbone, range(encoder.facts.layers), training.tune_embeddings)
    layers_of(layers.backbone)[: training.frozen_of(encoder.facts.layers)].requires_grad_(False)
    return TokenTagger(layers, encoder.facts.width)
