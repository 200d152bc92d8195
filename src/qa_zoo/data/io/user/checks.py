"""Checking the roles that columns were given by their names against what the first rows hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from statistics import median
from typing import Any

from qa_zoo.data.example import Example
from qa_zoo.data.io.records import Row
from qa_zoo.data.io.user import cells, nesting
from qa_zoo.data.io.user.columns import Columns, answers_or_candidates, known_names
from qa_zoo.data.io.user.examples import RowReader
from qa_zoo.data.io.user.tables import normal
from qa_zoo.data.overlap import mentions
from qa_zoo.errors import InputError

SAMPLE_ROWS = 200

_LINK = re.compile(r"(\w+://|www\.)\S+|[\w./\\:-]+( [\w./\\-]+){0,3}\.(txt|md|pdf|docx?|html?|json|png|jpe?g)", re.I)
_CLASS = re.compile(r"-?\d(\.0)?|[A-Ha-h]|[Tt]rue|[Ff]alse|TRUE|FALSE")
_SHORT = 30  # Characters: a title or a category, rather than a passage.


def describe(columns: Columns, sample: Sequence[Row]) -> str:
    """Say which column takes which role, and which are not read."""
    roles: dict[str, dict[str, None]] = {}
    for row in sample:
        for role, names in columns.roles(row).items():
            roles.setdefault("target" if columns.pairs and role == "answer" else role, {}).update(dict.fromkeys(names))
    taken = "; ".join(f"{role} = {', '.join(names)}" for role, names in roles.items())
    unread = ", ".join(dict.fromkeys(name for row in sample for name in columns.unread(row)))
    return f"{taken}. Not read: {unread[:300]}." if unread else f"{taken}."


def check(reader: RowReader, sample: Sequence[Row], *, labelled: bool) -> None:
    """Refuse a reading that the rows contradict. A role that the user named is believed, unless it shows the labels.

    Rows that are not `labelled` may have answers all the same, and a reader must not see those either.
    """
    columns, roles, label = reader.columns, reader.columns.roles(sample[0]), sample[0].label
    rows = [row for row in sample if columns.roles(row) == roles]
    answered = []
    for row in rows:
        with suppress(InputError):  # A row that is wrong in itself is refused when its turn comes.
            if (example := reader.example(row, 0, Counter())).answers:
                answered.append(example)
    if not columns.is_given("passage", passage := roles["passage"][0]):
        _check_passages(reader, rows, is_confirmed=_mostly(map(_is_extractive, answered)))
        if columns.is_guess("passage", passage) and _mostly(map(_is_transcript, answered)):
            raise InputError(
                f"{label}: {passage} repeats the question and ends with the answer, which a reader would be shown. "
                "Set data.columns.passage to the passage alone."
            )
    if "candidates" in roles:
        _check_candidates(answered, roles["candidates"], label)
    elif labelled and answered and not columns.is_given("answer", roles["answer"][0]):
        _check_alternatives(answered, roles["answer"], label)
        _check_answers(answered, columns, rows[0])


def _mostly(truths: Iterable[Any]) -> bool:
    counts = Counter(map(bool, truths))
    return counts[True] > counts[False]


def _is_extractive(example: Example) -> bool:
    return any(mentions(example.context, answer.text) for answer in example.answers)


def _is_transcript(example: Example) -> bool:
    """Tell a text that was put together for a language model: the question, and last of all the answer."""
    is_asked = bool(example.question) and example.question in example.context
    return is_asked and example.context.rstrip().endswith(example.answers[0].text)


def _prose_length(value: Any) -> int:
    is_prose = isinstance(value, str) and (" " in value or not value.isascii()) and cells.unpacked(value) is value
    return len(value) if is_prose else 0


def _check_passages(reader: RowReader, rows: Sequence[Row], *, is_confirmed: bool) -> None:
    """The passage is no link, and no mere title beside a text that is not read."""
    columns, label = reader.columns, rows[0].label
    (column,) = columns.roles(rows[0])["passage"]
    rows = [row for row in rows if str(nesting.cell(row, column)).strip()] or rows  # Plain text may have blank rows.
    texts = [" ".join(passage.text for passage in reader.passages(row)).strip() for row in rows]
    lengths = {name: median(_prose_length(row.values.get(name)) for row in rows) for name in columns.unread(rows[0])}
    rival = max(lengths, key=lengths.__getitem__, default="")
    if _mostly(map(_LINK.fullmatch, texts)):
        advice = f"Set data.columns.passage={rival}" if lengths.get(rival) else "Put the texts themselves in the file"
        raise InputError(f"{label}: {column} holds links or file names, such as {texts[0][:60]}, not text. {advice}.")
    length = median(map(len, texts))
    is_doubtful = not is_confirmed and (columns.is_guess("passage", column) or length < _SHORT)
    if is_doubtful and lengths.get(rival, 0) > 2 * max(length, _SHORT):
        raise InputError(
            f"{label}: {column} is named like the passage, but {rival} holds much longer text. "
            f"Say which to read, with data.columns.passage={rival} or data.columns.passage={column}."
        )


def _check_candidates(examples: Sequence[Example], names: Sequence[str], label: str) -> None:
    """A reader sees the candidates, so they must not be the labels themselves."""
    choices = [example for example in examples if example.candidates]
    if choices and all({answer.text for answer in e.answers} >= set(e.candidates) for e in choices):
        raise InputError(
            f"{label}: every candidate in {', '.join(names)} is a right answer, so a reader would be shown the "
            "answers. Add wrong candidates, or remove the column."
        )


def _check_alternatives(examples: Sequence[Example], names: Sequence[str], label: str) -> None:
    """Columns such as `answer_1` hold wordings of one answer, not options of which `answer` picks one."""

    def is_choice(example: Example) -> bool:
        first, *others = (answer.text for answer in example.answers)
        if _CLASS.fullmatch(first) and not mentions(example.context, first):
            return len(others) > 1
        return bool(others) and not any(mentions(first, other) or mentions(other, first) for other in others)

    numbered = [name for name in names[1:] if normal(name) != "answer_aliases"]
    if len(numbered) > 1 and _mostly(map(is_choice, examples)):
        raise InputError(f"{label}: {answers_or_candidates(names, numbered)}")


def _check_answers(examples: Sequence[Example], columns: Columns, row: Row) -> None:
    """The answers are no classes, no letters of candidates that were not found, and not the options themselves."""
    column, unread = columns.roles(row)["answer"][0], columns.unread(row)
    texts = [answer.text for example in examples for answer in example.answers]
    is_guess = columns.is_guess("answer", column) and not columns.pairs
    is_lettered = bool(unread) and all(len(text) == 1 and text.isalpha() for text in texts)
    are_codes = (is_guess or is_lettered) and all(_CLASS.fullmatch(text) or text.isdecimal() for text in texts)
    if are_codes and not _mostly(e.answers[0].text in re.findall(r"[\w.-]*\w", e.context, re.ASCII) for e in examples):
        raise InputError(
            f"{row.label}: {column} holds classes, letters or numbers such as {texts[0]}, not words of the passage. "
            "Name the options' columns, as in 'data.columns.candidates=[first,second]', or the answer's. "
            f"If these are the answers, set data.columns.answer={column}."
        )
    are_lists = len(columns.roles(row)["answer"]) == 1 and all(len(e.answers) > 1 for e in examples)
    for name in unread:
        if normal(name) in ("correct_answer", "gold") or (are_lists and normal(name) in known_names("answer")):
            raise InputError(
                f"{row.label}: {column} and {name} could each be the answer. Set data.columns.answer to one, and "
                f"data.columns.candidates={column} if that holds the options."
            )
