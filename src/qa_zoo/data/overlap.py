"""Which passages hold an example's answer, and when two passages are the same one."""

import re
import string
import unicodedata

import regex
import xxhash

from qa_zoo.data.example import Example

_ASCII_MARKS = (string.punctuation + string.whitespace).encode()
_OTHER_MARKS = regex.compile(r"[[\s\p{P}\p{Cf}]--\p{ASCII}]", regex.V1)


def passage_hash(text: str) -> int:
    """Hash a passage, whatever its letter case, spacing, punctuation and Unicode normal form."""
    if not text.isascii():
        text = _OTHER_MARKS.sub("", unicodedata.normalize("NFKC", text))
    letters = text.casefold().encode(errors="replace").translate(None, _ASCII_MARKS)
    return xxhash.xxh3_64_intdigest(letters)


def mentions(text: str, answer: str) -> bool:
    """Tell whether an answer stands in a text, in any letter case, and not just within a Latin word or a number."""
    text, answer = (unicodedata.normalize("NFKC", part).casefold() for part in (text, answer))
    if not all(word in text for word in answer.split()):
        return False
    pattern = r"\s+".join(map(re.escape, answer.split()))
    return bool(re.search(rf"(?<![a-z0-9]){pattern}(?![a-z0-9])", text))


def gold_passages(example: Example) -> set[int]:
    """Number the passages that an answer stands in or rests on. The others are distractors.

    Where nothing tells them apart, as with a summary, all count as gold.
    """
    if len(example.passages) == 1:
        return {0}
    titles = {fact.title for fact in example.supporting_facts}
    texts = {answer.text for answer in example.answers if answer.text.lower() not in ("yes", "no")}
    gold = {answer.span.passage for answer in example.answers if answer.span}
    for number, passage in enumerate(example.passages):
        if passage.title in titles or any(mentions(passage.text, text) for text in texts):
            gold.add(number)
    return gold if gold or not example.answers else set(range(len(example.passages)))


def passage_hashes(example: Example) -> tuple[set[int], set[int]]:
    """Hash an example's gold passages, and its distractors. Blank ones are neither."""
    numbers = gold_passages(example)
    hashes = {number: passage_hash(p.text) for number, p in enumerate(example.passages) if p.text.strip()}
    gold = {hashed for number, hashed in hashes.items() if number in numbers}
    return gold, set(hashes.values()) - gold
