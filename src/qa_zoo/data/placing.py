"""Checking where an answer is said to stand."""

import re
from collections import Counter

from qa_zoo.data.example import Answer, Span


def placed(text: str, start: int, passage: str, tally: Counter[str]) -> Answer:
    """Check an answer's offset. A wrong one moves to the nearest occurrence of the answer, if there is any."""
    if start >= 0 and passage.startswith(text, start):
        return Answer(text, Span(0, start, start + len(text)))
    tally["answer offsets that were wrong"] += 1
    places = (match.start() for match in re.finditer(f"(?={re.escape(text)})", passage))
    place = min(places, key=lambda place: abs(place - start), default=None)
    return Answer(text, None if place is None else Span(0, place, place + len(text)))
