"""Chats, as lists of messages, read as plain text.

The wording is part of the model format: changing it changes what saved weights mean.
"""

import json
from collections.abc import Sequence
from typing import Any

from ordinate.tables.literals import structure_in
from ordinate.tables.names import plain_label

Chat = list[dict[str, Any]]

WITH_THE_WHOLE = 3
_WITHOUT_THE_WHOLE = 2
"""The numbers of texts that a rated chat can be read as."""
_SOME = 0.1
_TURNS_BEFORE = 3

_SPEAKER = "role", "from"
_WORDS = "content", "value", "parts", "text"
_CALLS = "tool_calls", "function_call"
_USUAL_ROLE = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}
_NOT_THE_REPLIER = {"user", "prompter", "customer", "system", "tool", "function", "observation"}
_ROLE_OF_AN_ITEM = {
    "function_call": "assistant",
    "function_call_output": "tool",
    "reasoning": "tool",
}
"""OpenAI's Responses put these among the messages, with no role."""
_ARGUMENTS = "arguments", "input", "args"


def is_transcript(value: Any) -> bool:
    """Whether a value is a list of messages, as OpenAI, Anthropic, Gemini or ShareGPT has them."""
    if not isinstance(value, list) or not all(map(_role, value)):
        return False
    return any(not each.keys().isdisjoint(_WORDS + _CALLS) for each in value)


def whole(messages: Chat) -> str:
    """Each turn on a line, after its role."""
    return "\n".join(f"{_role(each)}: {_said(each)}" for each in messages)


def parts_needed(chats: Sequence[Chat]) -> int:
    """People may have rated a long chat as a whole. One exchange is only its question and reply."""
    longer = sum(len(_replies(each)) > 1 for each in chats)
    return WITH_THE_WHOLE if longer > _SOME * len(chats) else _WITHOUT_THE_WHOLE


def in_parts(messages: Chat, parts: int) -> tuple[str, ...]:
    """The other turns, and the assistant's last. Or the whole, the turns just before, and that.

    >>> in_parts([{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}], 2)
    ('user: Hi', 'Hello')
    """
    last = max(_replies(messages), default=len(messages))
    before, reply, after = messages[:last], messages[last : last + 1], messages[last + 1 :]
    said = "".join(map(_said, reply))
    if parts == WITH_THE_WHOLE:
        return whole(messages), whole(before[-_TURNS_BEFORE:]), said
    return whole(before + after), said


def _replies(messages: Chat) -> list[int]:
    roles = list(map(_role, messages))
    repliers = {"assistant"} if "assistant" in roles else set(roles) - _NOT_THE_REPLIER
    return [place for place, role in enumerate(roles) if role in repliers]


def _role(message: Any) -> str:
    """Empty where it is no message."""
    if not isinstance(message, dict):
        return ""
    role = _first(message, _SPEAKER) or _ROLE_OF_AN_ITEM.get(str(message.get("type")))
    role = plain_label(role) if isinstance(role, str) else ""
    return _USUAL_ROLE.get(role, role)


def _said(message: dict[str, Any]) -> str:
    if not _first(message, _SPEAKER):
        return _text(message.get("output") or message)
    return _text([_first(message, _WORDS) or message.get("refusal"), _first(message, _CALLS)])


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if not isinstance(content, dict):
        return "" if content is None else str(content).strip()
    call = _first(content, ("function", "functionCall", "function_call")) or content
    if isinstance(call, dict) and call.get("name") and not call.keys().isdisjoint(_ARGUMENTS):
        return f"{call['name']}({_spelt(_first(call, _ARGUMENTS) or {})})"
    if (words := _first(content, ("text", "content", "refusal"))) is not None:
        return _text(words)
    if kind := content.get("type"):  # an image, a sound, or thoughts that no reader saw
        return f"[{kind}]"
    return _spelt(content)


def _spelt(value: Any) -> str:
    return json.dumps(_canonical(structure_in(value)), ensure_ascii=False, default=str)


def _canonical(value: Any) -> Any:
    """Parquet gives all of a column's objects the same keys, and its numbers the same type."""
    if isinstance(value, dict):
        given = sorted((str(key), each) for key, each in value.items() if each is not None)
        return {key: _canonical(each) for key, each in given}
    if isinstance(value, list):
        return list(map(_canonical, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _first(values: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((values[key] for key in keys if values.get(key) is not None), None)
