"""What a cell means, in each of the forms that people write."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from qa_zoo.data.example import Passage
from qa_zoo.data.io import titled_passages
from qa_zoo.data.io.records import WrittenFloat, parse_json
from qa_zoo.data.io.user.tables import normal
from qa_zoo.errors import InputError

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_TITLED = re.compile(r"""\s*(\[\s*\[\s*['"]|\{\s*['"](title|sentences|sent_id)['"]\s*:\s*\[|\[\]$)""")
_FLAGS = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)
_STARTS = ("answer_start", "start", "start_offset", "start_char", "char_start")


def order(label: object) -> tuple[int, str]:
    """Put A before B, and 2 before 10."""
    return len(name := normal(str(label))), name


def as_text(value: Any, label: str) -> str:
    """Read a cell that holds text or a number, or nothing."""
    if isinstance(value, Mapping | list):
        raise InputError(f"{label}: expected text, but found {str(value)[:60]}.")
    if value is None or value != value:  # An empty cell of a data frame is NaN.
        return ""
    if isinstance(value, float) and not isinstance(value, WrittenFloat) and value.is_integer():
        return str(int(value))  # Workbooks and data frames store whole numbers so.
    return str(value)


def as_whole_number(value: Any) -> int | None:
    """Read 7, also as `"7"`, `7.0` or `7E+00`. Anything else is none."""
    is_number = re.fullmatch(r"-?\d+(\.\d+)?([eE][-+]?\d+)?", text := str(value).strip())
    return int(float(text)) if is_number and float(text).is_integer() else None


def as_id(value: Any, label: str) -> str:
    """Read an id. A data frame with a gap writes the id 7 as 7.0."""
    return as_text(float(value) if isinstance(value, float) and value.is_integer() else value, label).strip()


def as_flag(value: Any, label: str) -> bool | None:
    """Read yes or no, or nothing."""
    if (text := as_text(value, label).strip().lower()) and text not in _FLAGS:
        raise InputError(f"{label}: expected true or false for whether there is an answer, but found '{text[:60]}'.")
    return _FLAGS.get(text)


def offset_in(answer: Mapping[str, Any]) -> Any:
    """Find where an answer that is an object starts."""
    return next((answer[name] for name in _STARTS if name in answer), None)


def unpacked(value: Any) -> Any:
    """Recover a list or an object that was written into a cell as JSON or as Python prints it."""
    if isinstance(value, str) and re.match(r"\s*(\[\s*(['\"\]\d{]|\[\s*\d)|\{\s*['\"])", value):
        if re.fullmatch(rf"\[(\s*{_QUOTED})+\s*\]", value := value.strip()):  # NumPy leaves the commas out.
            value = f"[{', '.join(re.findall(_QUOTED, value))}]"
        return _literal(value)
    return value


def _literal(text: str) -> Any:
    for parse in (parse_json, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError):
            return parse(text)
    return text


def nested(value: Any) -> Any:
    """Recover pairs that begin with titles, or the hub's lists of them, from a cell. Other text stays as it is."""
    return _literal(value) if isinstance(value, str) and _TITLED.match(value) else value


def is_passage(value: Any) -> bool:
    """Tell whether a cell is other than objects in which `as_passages` would find no text."""
    first = value[0] if isinstance(value, list) and value else value
    return not isinstance(first, Mapping) or bool(first.keys() & {"text", "sentences"})


def as_passages(value: Any, column: str, label: str) -> tuple[Passage, ...]:
    """Read a text, a list of texts, or titles with their sentences."""
    value = nested(value)
    if isinstance(value, str) and value.lstrip().startswith("[") and isinstance(listed := unpacked(value), list):
        value = listed if listed and all(isinstance(item, str | Mapping) for item in listed) else value
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, list) or (isinstance(item, Mapping) and "sentences" in item) for item in items):
        found = titled_passages.passages(value, f"{label}, {column}")
    elif items and all(isinstance(item, Mapping) and "text" in item for item in items):
        found = tuple(Passage(as_text(item["text"], label), as_text(item.get("title"), label)) for item in items)
    else:
        texts = [as_text(item, label) for item in items]
        found = (Passage.of_sentences(texts),) if normal(column) == "sentences" else tuple(map(Passage, texts))
    if not any(passage.text.strip() for passage in found):
        raise InputError(f"{label}: the passage is empty.")
    return found


def as_candidates(value: Any, label: str) -> list[Any]:
    """Read a list, an object keyed by letters, or text with separators."""
    value = unpacked(value)
    if isinstance(value, Mapping):
        labels, texts = value.get("label"), value.get("text")  # as in {"label": ["A", "B"], "text": [...]}
        labels = labels if isinstance(labels, list) and labels else count()
        pairs = zip(labels, texts, strict=False) if isinstance(texts, list) else value.items()
        value = [text for _, text in sorted(pairs, key=lambda pair: order(pair[0]))]
    if isinstance(value, str):
        return _separated(value, label)
    return value if isinstance(value, list) else [value]


def _separated(text: str, label: str) -> list[str]:
    """Split at bars, else line breaks, else semicolons, else commas, but not at a comma within a number."""
    if mark := next((mark for mark in "|\n;" if mark in text), None):
        return text.split(mark)
    parts = re.split(r"(?<!\d),|,(?!\d)", text)
    if len(parts) > 1:
        return parts
    if re.search(r"\d,\d{3}(?!\d)", text):
        raise InputError(f"{label}: the commas in '{text[:60]}' could part candidates or thousands. Part them with |.")
    return text.split(",")
