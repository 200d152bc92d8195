"""Titled passages and supporting facts, as HotpotQA's release and its copy on the hub write them."""

from collections import Counter
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from qa_zoo.data.example import Fact, Passage
from qa_zoo.data.io.records import Row
from qa_zoo.errors import InputError


def passages(value: Any, label: str) -> tuple[Passage, ...]:
    """Read titles with their sentences. Those mostly bring their own leading space; the others are given one."""
    found = []
    for title, paragraph in _pairs(value, "sentences", label):
        sentences = Row({"sentences": paragraph}, label).texts("sentences")
        spaced = [f" {text}" if number and text[:1].strip() else text for number, text in enumerate(sentences)]
        found.append(Passage("".join(spaced), title, tuple(accumulate(map(len, spaced), initial=0))[:-1]))
    return tuple(found)


def facts(value: Any, label: str, among: tuple[Passage, ...], tally: Counter[str]) -> tuple[Fact, ...]:
    """Read titles with the numbers of sentences, which count from 0. Those that are not there are kept and counted."""
    pairs = _pairs(value, "sent_id", label)
    numbers = Row({"sent_id": [number for _, number in pairs]}, label).numbers("sent_id")
    cited = tuple(map(Fact, (title for title, _ in pairs), numbers))
    sizes = {passage.title: len(passage.sentences) for passage in among}
    if absent := sum(not 0 <= sentence < sizes.get(title, 0) for title, sentence in cited):
        tally["supporting facts are not among their questions' sentences"] += absent
    return cited


def _pairs(value: Any, second: str, label: str) -> list[tuple[str, Any]]:
    """Take the release's list of pairs, or the hub's pair of lists."""
    if isinstance(value, Mapping):
        titles, others = value.get("title"), value.get(second)
        if isinstance(titles, list) and isinstance(others, list) and len(titles) == len(others):
            value = list(map(list, zip(titles, others, strict=True)))
    if not isinstance(value, list) or not all(
        isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], str) for pair in value
    ):
        raise InputError(
            f"{label}: expected a list of [title, {second}] pairs, or equally long lists named title and {second}."
        )
    return list(map(tuple, value))
