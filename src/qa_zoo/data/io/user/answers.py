"""A row's right answers: as text, as spans, or as the letters or numbers of candidates."""

import datetime
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple

from qa_zoo.data.example import Answer, Passage, Span
from qa_zoo.data.io.offsets import placed
from qa_zoo.data.io.user import cells
from qa_zoo.data.io.user.tables import normal
from qa_zoo.data.text.tokenizer import words
from qa_zoo.errors import InputError

_NO_ANSWER = ("CANNOTANSWER", "No Answer Present.", "<No Answer>")  # as QuAC, MS MARCO and FARM write it
_NUMBER = re.compile(r"(?<![\w.,])-?\d+(?:\.\d+)?(?![.,]?\d)")


class Written(NamedTuple):
    """An answer as its cell gives it, and its offset, which may be empty."""

    text: str
    start: str


def read_cell(value: Any, start: Any, context: str, label: str) -> list[Written]:
    """Read a text, a list, SQuAD's two layouts, or the spans that annotation tools export."""
    value, start = cells.unpacked(value), cells.unpacked(start)
    if isinstance(value, Mapping):
        fields = {normal(key): inner for key, inner in value.items()}
        if "text" in fields:
            return read_cell(fields["text"], cells.offset_in(fields), context, label)
        return [_span(cells.offset_in(fields), fields.get("end", fields.get("end_offset")), value, context, label)]
    if not isinstance(value, list):
        start = start[0] if isinstance(start, list) and len(start) == 1 else start
        return [Written(_spelling(value, context, label), cells.as_text(start, label).strip())]
    if value and all(map(_is_span, value)):
        if len(tags := {str(item[2]) for item in value if len(item) == 3}) > 1:
            raise InputError(f"{label}: the spans are tagged {', '.join(sorted(tags))}. Keep only the answers' spans.")
        return [_span(item[0], item[1], item, context, label) for item in value]
    starts = start if isinstance(start, list) else [start]
    starts = starts if len(starts) == len(value) else [None] * len(value)
    return [answer for item, at in zip(value, starts, strict=True) for answer in read_cell(item, at, context, label)]


def _is_span(item: Any) -> bool:
    return isinstance(item, list) and len(item) in (2, 3) and all(isinstance(offset, int) for offset in item[:2])


def _span(start: Any, end: Any, given: Any, context: str, label: str) -> Written:
    if not (isinstance(start, int) and isinstance(end, int)):
        raise InputError(f"{label}: expected an answer's text, or its start and end, but found {str(given)[:60]}.")
    cuts_word = any(re.fullmatch("[A-Za-z]{2}", context[edge - 1 : edge + 1]) for edge in (start, end))
    if cuts_word or not 0 <= start < end <= len(context):
        raise InputError(
            f"{label}: characters {start} to {end} are not whole words of the passage. Give the answer's text, or "
            "its first character, counted from 0, and the one after its last."
        )
    return Written(context[start:end], str(start))


def _spelling(value: Any, context: str, label: str) -> str:
    """Spell a cell as text. Spreadsheets and data frames store 2.50 as 2.5, so a number follows the passage."""
    text = cells.as_text(value, label)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta) and text not in context:
        raise InputError(f"{label}: the answer is stored as a date or time, {text}. Store it as text, as it is worded.")
    if not isinstance(value, float):
        return text
    spellings = [number for number in _NUMBER.findall(context) if float(number) == value]
    return spellings[0] if spellings and text not in spellings else text


def without_markers(given: Sequence[Written], label: str) -> list[Written]:
    """Leave out what only says that there is no answer. If half the annotators say so there is none, as in QuAC."""
    real = [a for a in given if a.text.strip() not in _NO_ANSWER and (a.text.strip() or a.start not in ("-1", "-1.0"))]
    if not all(answer.text.strip() for answer in real):
        raise InputError(f"{label}: the answer is empty. Fill it in, write [] if there is none, or remove the row.")
    return real if 2 * len(real) > len(given) else []


def located(given: Written, passages: Sequence[Passage], tally: Counter[str]) -> Answer:
    """Strip an answer, and give it its span if it has an offset, which counts any white space that it began with."""
    text = given.text.strip()
    if (offset := cells.as_whole_number(given.start)) is None or offset < 0:
        if offset is None and given.start:
            tally["answer offsets were no whole numbers, and were not used"] += 1
        return Answer(text)
    start = offset + given.text.index(text)
    for at in (start, offset):
        for number, passage in enumerate(passages):
            if passage.text.startswith(text, at):
                return Answer(text, Span(number, at, at + len(text)))
    return placed(text, start, passages[0].text, tally)


def chosen(answer: str, candidates: list[str], first_number: int | None, label: str) -> str:
    """Find the candidate that an answer spells out, letters or numbers."""
    lettered = ascii_lowercase.find(answer.lower()) if len(answer) == 1 else -1
    number = cells.as_whole_number(answer)
    if first_number is not None and number is not None:
        place = number - first_number
    elif words(answer) in (spelt := list(map(words, candidates))):
        place = candidates.index(answer) if answer in candidates else spelt.index(words(answer))
        if answer not in candidates and lettered in range(len(candidates)) and lettered != place:
            raise InputError(f"{label}: '{answer}' could be a candidate's letter or its text. Write the text exactly.")
    elif number is not None:
        raise InputError(
            f"{label}: the answer {answer} is none of the candidates. If it is a candidate's number, say what the "
            "first one's is with data.first_number=0 or 1."
        )
    else:
        place = lettered
    if not (0 <= place < len(candidates) and candidates[place]):
        raise InputError(f"{label}: the answer '{answer}' is none of the candidates {candidates}.")
    return candidates[place]
