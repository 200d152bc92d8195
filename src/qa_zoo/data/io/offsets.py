"""Checking an answer's character offset against its passage."""

import re
from collections import Counter
from collections.abc import Iterator

from qa_zoo.data.example import Answer, Span


def placed(text: str, start: int, passage: str, tally: Counter[str]) -> Answer:
    """Give an answer its span. A wrong offset moves to the nearest occurrence of the answer, if there is any."""
    if start >= 0 and passage.startswith(text, start):
        return Answer(text, Span(0, start, start + len(text)))
    places = [match.start() for match in re.finditer(f"(?={re.escape(text)})", passage)]
    if converted := [place for place in places if start in _other_offsets(passage[:place])]:
        tally["answer offsets were converted from UTF-16 units, bytes or other line ends"] += 1
    else:
        tally["answer offsets that were wrong"] += 1
    place = min(converted or places, key=lambda place: abs(place - start), default=None)
    return Answer(text, None if place is None else Span(0, place, place + len(text)))


def _other_offsets(before: str) -> Iterator[int]:
    """Measure the text before an answer as other programs do: JavaScript, C, and those with other line ends."""
    yield len(before.encode("utf-16-le", "surrogatepass")) // 2
    yield len(before.encode("utf-8", "surrogatepass"))
    yield len(before.replace("\r\n", "\n"))
    yield len(before.replace("\r\n", "\n").replace("\n", "\r\n"))
