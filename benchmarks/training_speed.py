"""Fine-tuning beside transformers' Trainer: the same model, rows, length, epochs and peak rate.

The Trainer keeps its defaults, with batches padded to their longest row. Ordinate keeps its own.
"""

import tempfile
import time

import numpy as np
import transformers
from networks import SMALL, Split
from sets import SETS, parser

from ordinate.members.network.kind import Network
from ordinate.settings.training import Training


def trainer(split, epochs, bf16):
    """The held-out score, and the seconds that `Trainer.train` took."""
    transformers.set_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL)
    *context, last = split.inputs.texts
    texts = [[" ".join(parts) for parts in zip(*context, strict=True)], last] if context else [last]
    tokens = tokenizer(*texts, truncation=True, max_length=512)
    low, span = split.ratings.min(axis=0), np.ptp(split.ratings, axis=0)
    labels = (split.ratings - low) / np.where(span > 0, span, 1)
    rows = [
        {name: values[row] for name, values in tokens.items()} | {"labels": labels[row].tolist()}
        for row in range(len(labels))
    ]
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        SMALL, num_labels=labels.shape[1], problem_type="multi_label_classification"
    )
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            num_train_epochs=epochs,
            bf16=bf16,
            use_cpu=True,
            save_strategy="no",
            disable_tqdm=True,
        )
        peer = transformers.Trainer(
            model,
            arguments,
            train_dataset=[rows[row] for row in split.train],
            processing_class=tokenizer,
        )
        start = time.perf_counter()
        peer.train()
        seconds = time.perf_counter() - start
        return split.score(peer.predict([rows[row] for row in split.test]).predictions), seconds


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--set", default="quest", choices=SETS)
    arguments.add_argument("--rows", type=int, default=400)
    arguments.add_argument("--epochs", type=int, default=1)
    given = arguments.parse_args()
    transformers.logging.set_verbosity_error()
    split = Split(given.data, given.set, given.rows, 300)
    settings = Network(
        kind="network", encoder=SMALL, training=Training(epochs=given.epochs, rate=5e-5)
    )
    state, ours = split.fit(settings)
    print(
        f"ordinate: {ours:.1f} s, Spearman {split.score(split.predict(settings, state)):.3f}",
        flush=True,
    )
    for name, bf16 in (("Trainer, bf16", True), ("Trainer, defaults", False)):
        score, seconds = trainer(split, given.epochs, bf16)
        print(
            f"{name}: {seconds:.1f} s, Spearman {score:.3f}, {seconds / ours:.2f} times as long",
            flush=True,
        )


if __name__ == "__main__":
    main()
