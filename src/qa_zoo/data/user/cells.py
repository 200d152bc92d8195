"""What a cell means, in each of the forms that people write."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from qa_zoo.data import titled
from qa_zoo.data.example import Passage
from qa_zoo.data.user.tables import normal
from qa_zoo.errors import InputError

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_TITLED = re.compile(r"""\s*(\[\s*\[\s*['"]|\{\s*['"](title|sentences|sent_id)['"]\s*:\s*\[|\[\]$)""")


def order(label: object) -> tuple[int, str]:
    """Put A before B, and 2 before 10."""
    return len(normal(label)), normal(label)


def as_text(value: Any, label: str) -> str:
    """Read a cell that holds text or a number, or nothing."""
    if isinstance(value, Mapping | list):
        raise InputError(f"{label}: expected text, but found {str(value)[:60]}.")
    if value is None or value != value:  # An empty cell of a data frame is NaN.
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _unpacked(value: Any) -> Any:
    """Recover a list or an object that was written into a cell as JSON or as Python prints it."""
    if isinstance(value, str) and re.match(r"\s*(\[\s*['\"\]\d{]|\{\s*['\"])", value):
        if re.fullmatch(rf"\[(\s*{_QUOTED})+\s*\]", value := value.strip()):  # NumPy leaves the commas out.
            value = f"[{', '.join(re.findall(_QUOTED, value))}]"
        return _literal(value)
    return value


def _literal(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError):
            return parse(text)
    return text


def nested(value: Any) -> Any:
    """Recover pairs that begin with titles, or the hub's lists of them, from a cell. Other text stays as it is."""
    return _literal(value) if isinstance(value, str) and _TITLED.match(value) else value


def as_passages(value: Any, column: str, label: str) -> tuple[Passage, ...]:
    """Read a text, a list of texts, or titles with their sentences."""
    value = nested(value)
    if isinstance(value, str) and value.lstrip().startswith("[") and isinstance(listed := _unpacked(value), list):
        value = listed if listed and all(isinstance(item, str | Mapping) for item in listed) else value
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, list) or (isinstance(item, Mapping) and "sentences" in item) for item in items):
        found = titled.passages(value, f"{label}, {column}")
    elif items and all(isinstance(item, Mapping) and "text" in item for item in items):
        found = tuple(Passage(as_text(item["text"], label), as_text(item.get("title"), label)) for item in items)
    else:
        texts = [as_text(item, label) for item in items]
        found = (Passage.of_sentences(texts),) if normal(column) == "sentences" else tuple(map(Passage, texts))
    if not any(passage.text.strip() for passage in found):
        raise InputError(f"{label}: the passage is empty.")
    return found


def as_candidates(value: Any) -> list[Any]:
    """Read a list, an object keyed by letters, or text with separators."""
    value = _unpacked(value)
    if isinstance(value, Mapping):
        labels, texts = value.get("label"), value.get("text")  # as in {"label": ["A", "B"], "text": [...]}
        labels = labels if isinstance(labels, list) and labels else count()
        pairs = zip(labels, texts, strict=False) if isinstance(texts, list) else value.items()
        value = [text for _, text in sorted(pairs, key=lambda pair: order(pair[0]))]
    if isinstance(value, str):
        return value.split(next((mark for mark in "|\n;," if mark in value), "|"))
    return value if isinstance(value, list) else [value]


def as_answers(value: Any, start: Any, label: str) -> list[tuple[str, Any]]:
    """Pair each answer's text with its offset, from a text, a list, or SQuAD's two layouts."""
    value, start = _unpacked(value), _unpacked(start)
    if isinstance(value, Mapping):
        fields = {normal(key): inner for key, inner in value.items()}
        return as_answers(fields.get("text"), fields.get("answer_start"), label)
    if isinstance(value, list):
        starts = start if isinstance(start, list) and len(start) == len(value) else [None] * len(value)
        return [pair for item, at in zip(value, starts, strict=True) for pair in as_answers(item, at, label)]
    if not (text := as_text(value, label).strip()):
        raise InputError(f"{label}: the answer is empty. Fill it in, write [] if there is none, or remove the row.")
    return [(text, as_text(start, label).strip())]
