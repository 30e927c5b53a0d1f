"""The text demo: a table of rated support replies, and two new ones to rate."""

from pathlib import Path
from typing import Any

import polars as pl

TABLE = Path(__file__).with_name("support_replies.csv")
OPTIONS: dict[str, Any] = {
    "text": ["message", "reply"],
    "targets": "helpfulness..clarity",
    "id": "id",
    "preset": "fast",  # so that the first run downloads only one small encoder
}
DISCLOSURE = (
    "Learning from 300 support replies. They are model-written and model-labelled: they show how\n"
    "Ordinate works, not how well it will do on your data."
)
NEW_REPLIES = pl.DataFrame(
    {
        "message": "My new kettle arrived with a cracked lid. Can I get another this week?",
        "reply": [
            "I'm so sorry about the lid. I've sent a new kettle today, and it will reach you on "
            "Thursday. There's no need to return the broken one.",
            "Not our problem. Things break, stop wasting our time.",
        ],
    }
)
