"""Posts in HTML as plain text, with the places where their authors marked code."""

import html
from dataclasses import dataclass
from html.parser import HTMLParser

from ordinate.features.markup import Span


@dataclass(frozen=True)
class Post:
    text: str
    code: list[Span]


def read_post(markup: str, escaped: bool) -> Post:
    """`escaped` leaves &lt; and its kin in the text, as many exports of posts do."""
    reader = _Reader(escaped)
    reader.feed(markup)
    reader.close()
    return Post("".join(reader.parts), reader.code)


class _Reader(HTMLParser):
    def __init__(self, escaped: bool) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.code: list[Span] = []
        self._escaped = escaped
        self._length = 0
        self._opened: int | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "pre" and self._opened is None:
            self._opened = self._length

    def handle_endtag(self, tag: str) -> None:
        if tag == "pre" and self._opened is not None:
            self.code.append((self._opened, self._length))
            self._opened = None

    def handle_data(self, data: str) -> None:
        self.parts.append(html.escape(data, quote=False) if self._escaped else data)
        self._length += len(self.parts[-1])
