"""Finding formulas and code in plain text, and replacing each by one marker."""

import re
from collections.abc import Sequence

from ordinate.arrays import Floats, Ints
from ordinate.encoders.tokens import CODE, MATH

Span = tuple[int, int]

_FORMULA = re.compile(
    r"""
      \$\$ (?:(?!\n\s*\n)[^$]){1,3000} \$\$
    | \\\[ .{1,3000}? \\\]
    | \\\( .{1,500}? \\\)
    | \\\$ (?!\d) [^$]{1,500} \\\$
    | \\begin\{ (?P<name>(?:equation|align|eqnarray|gather|multline|cases|array|\w?matrix)\*?) \}
        .{0,3000}? \\end\{ (?P=name) \}
    | (?<![\\\w]) \$                        # inline, where the dollar is not a price:
        (?! [\d.,]+ [^$\\=^_]*? \s [a-z]{2} )  # no amount that runs on into words,
        (?!\s) (?:(?!\n\s*\n)[^$]){1,500}   # no space inside either dollar,
        (?<![\s\\]) \$ (?!\w)               # and no amount after the second
    """,
    re.VERBOSE | re.DOTALL,
)
_FENCED = re.compile(r"^```.{0,20000}?^```", re.MULTILINE | re.DOTALL)
_CODE_LINE = re.compile(
    r"""
      ^(?:\ {2,}|\t) .* (?:[=_{}\[\]<>\\] | \w[(.]\w)  # indented, and not prose
    | ^(?:\ {2,}|\t) \s* (?:\S+\s+){0,3} \S*[^\s.!?]$
    | [;{}(\[]\s*$
    | ^\s*(?:\#include|//|/\*|\$\ |>>>|</?\w|&lt;/?\w|\\\w+[{\[]|(?:import|def|class|var|return)\ )
    | ^\s*[\w.\[\]$]+\s*(?:[-+:]?=|<-)\s*\S
    | ^\s*[\w.]+\(.*\)\s*$
    """,
    re.VERBOSE,
)
_WORD_OR_MARK = re.compile(r"\w+|\S")
_SHORTEST_BLOCK = 10
_MERGED_GAP = 10


def mark_math(text: str) -> str:
    return _FORMULA.sub(MATH, text)


def mark_code(text: str, spans: Sequence[Span]) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return CODE.join(text[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))


def code_by_pattern(text: str) -> list[Span]:
    """Fenced blocks, and runs of lines that look like code."""
    fenced = [match.span() for match in _FENCED.finditer(text)]
    spans: list[Span] = []
    running = False
    for line in re.finditer(r"^[^\S\n]*\S.*", text, re.MULTILINE):
        if _CODE_LINE.search(line[0][:300]) or any(a <= line.start() < b for a, b in fenced):
            spans.append((spans.pop()[0] if running else line.start(), line.end()))
            running = True
        else:
            running = False
    return [(a, b) for a, b in spans if len(_WORD_OR_MARK.findall(text, a, b)) >= _SHORTEST_BLOCK]


def code_by_tags(chances: Floats, offsets: Ints, threshold: float, shortest: int) -> list[Span]:
    """Long enough runs of tokens that are likely code, with near neighbours merged."""
    blocks: list[Span] = []
    start = 0
    for place, is_code in enumerate([*(chances > threshold).tolist(), False]):
        if is_code:
            continue
        if place - start >= shortest:
            near = blocks and start - blocks[-1][1] <= _MERGED_GAP
            blocks.append((blocks.pop()[0] if near else start, place))
        start = place + 1
    return [(int(offsets[first, 0]), int(offsets[stop - 1, 1])) for first, stop in blocks]
