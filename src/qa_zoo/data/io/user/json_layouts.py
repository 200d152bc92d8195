"""One record for each question, out of JSON that wraps or nests them."""

from collections.abc import Iterator, Mapping
from typing import Any

from qa_zoo.data.io import records
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
from qa_zoo.data.io.user.columns import known_names
from qa_zoo.data.io.user.tables import normal

_NOT_INHERITED = {*known_names("id"), *known_names("answer")}
_OF_A_RECORD = {*known_names("passage"), *known_names("question"), "answer", "answers"}
_NO_WRAPPERS = ("qas", "questions", "answers", "answer", "options", "choices", "candidates")


def read(member: Member) -> Iterator[Row]:
    """Read one document or one to a line, whatever the suffix promises."""
    if records.is_json_lines(member):
        for row in records.json_lines(member):
            if list(row.values) != ["header"]:  # MRQA's first line
                found = _unwrapped(row.values) if "data" in row.values else _questions(row.values)
                yield from (Row(record.values, row.label) for record in records.numbered(found, row.label))
    elif member.opening(1):
        yield from records.numbered(_unwrapped(records.json_document(member)), member.label)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)


def _unwrapped(document: Any) -> Iterator[Any]:
    """Take a list of records, also from under a key such as `data`."""
    if isinstance(document, Mapping):
        lists = [key for key, value in document.items() if _is_records(value)]
        if len(lists) == 1 and lists[0].lower() not in _NO_WRAPPERS and not _is_record(document, lists[0]):
            document = document[lists[0]]
    for record in document if isinstance(document, list) else [document]:
        yield from _questions(record)


def _is_record(document: Mapping[str, Any], besides: str) -> bool:
    """Tell whether an object has a passage or a question of its own, beside a list of objects."""
    inner = document["data"] if isinstance(document.get("data"), Mapping) else {}
    return any(normal(key) in _OF_A_RECORD for key in (*document, *inner) if key != besides)


def _questions(record: Any) -> Iterator[Any]:
    """Flatten SQuAD's nesting, in which questions take the fields of the paragraph that they stand under."""
    if not isinstance(record, Mapping):
        yield record
    elif isinstance(record.get("qas"), list) or _is_records(record.get("questions")):
        key = "qas" if isinstance(record.get("qas"), list) else "questions"
        shared = {name: value for name, value in record.items() if name != key and normal(name) not in _NOT_INHERITED}
        for asked in record[key]:
            yield from _questions(_with_offsets(shared | asked) if isinstance(asked, dict) else asked)
    elif _is_article(record):
        for paragraph in record["paragraphs"]:
            yield from _questions(paragraph)
    else:
        yield record


def _is_article(record: Mapping[str, Any]) -> bool:
    paragraphs = record.get("paragraphs")
    if not isinstance(paragraphs, list) or _is_record(record, "paragraphs"):
        return False
    return not paragraphs or any(isinstance(paragraph, Mapping) and "qas" in paragraph for paragraph in paragraphs)


def _with_offsets(record: dict[str, Any]) -> dict[str, Any]:
    """Turn MRQA's `detected_answers` into an offset for each of the `answers` that the passage spells alike."""
    try:
        spans = [(start, end + 1) for found in record["detected_answers"] for start, end in found["char_spans"]]
        starts = {record["context"][start:end]: start for start, end in reversed(spans)}
        offsets = [starts.get(text) for text in record["answers"]]
    except (KeyError, TypeError, ValueError):  # It is not MRQA's.
        return record
    return {name: value for name, value in record.items() if name != "detected_answers"} | {"answer_start": offsets}
