"""Which column is which, and what its cells mean."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from string import ascii_lowercase
from typing import Any, Literal

from qa_zoo.data.example import Answer, Example, Passage, Span
from qa_zoo.data.rows import Row
from qa_zoo.data.tokens import BLANK, words
from qa_zoo.data.user.tables import normal
from qa_zoo.errors import InputError

Role = Literal["id", "passage", "question", "answer", "answer_start", "candidates"]

# For each role, the names that mean it for certain, and those that mean it in the absence of any such.
_NAMES: dict[Role, tuple[str, str]] = {
    "id": ("id", "qid question_id example_id uid"),
    "passage": ("passage passages context", "text document story article paragraph paragraphs sentences"),
    "question": ("question", "query questions prompt"),
    "answer": ("answer answers", "answer_text correct_answer answer_key answerkey gold label target"),
    "answer_start": ("answer_start", ""),
    "candidates": ("candidates options choices", "answer_options answer_choices"),
}
_ONE_CANDIDATE = re.compile(r"(option|choice|candidate|answer|ending)_?([a-z]|\d+)|[a-h]")
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_BLANKS = re.compile(r"\bXXXXX\b|@placeholder\b")


def _order(label: object) -> tuple[int, str]:
    """Put A before B, and 2 before 10."""
    return len(normal(label)), normal(label)


@dataclass
class Columns:
    """Reads rows as examples.

    Attributes:
        named: The column for each role that the user has named.
        usual: More names to look for, before our own.
        first_number: What a numeric answer calls the first candidate, if answers are numbers of candidates.
    """

    named: Mapping[Role, str | None] = field(default_factory=dict)
    usual: Mapping[Role, str | None] = field(default_factory=dict)
    first_number: int | None = None

    def __post_init__(self) -> None:
        self._known: dict[tuple[str, ...], dict[Role, list[str]]] = {}

    def names_passage(self, header: Iterable[str]) -> bool:
        """Tell whether some cells could be a table's header."""
        wanted = set().union(*self._tiers("passage"))
        return any(normal(cell) in wanted for cell in header if len(cell) < 100)

    def _tiers(self, role: Role) -> list[set[str]]:
        """List the names that a role may go by, in order of preference."""
        if given := self.named.get(role):
            return [{normal(given)}]
        taken = {normal(name) for name in self.named.values() if name}
        return [set(tier.split()) - taken for tier in (normal(self.usual.get(role) or ""), *_NAMES[role])]

    def roles(self, row: Row) -> dict[Role, list[str]]:
        """Assign a row's columns to roles. Only the candidates may have several."""
        if (names := tuple(row.values)) not in self._known:
            self._known[names] = self._assign(names, row.label)
        return self._known[names]

    def _assign(self, names: tuple[str, ...], label: str) -> dict[Role, list[str]]:
        taken = {normal(name) for name in self.named.values() if name}
        roles: dict[Role, list[str]] = {}
        for role in _NAMES:
            given, wanted = self.named.get(role), self._tiers(role)
            found = next(filter(None, ([name for name in names if normal(name) in tier] for tier in wanted)), [])
            found = [given] if given in found else found
            if len(found) > 1:
                raise InputError(f"{label}: {' and '.join(found)} could each be the {role}. Set data.columns.{role}.")
            if found:
                roles[role] = found
            elif role == "passage" or (given and role != "answer"):
                raise self.no_column(role, names, label)
        single = [name for name in names if _ONE_CANDIDATE.fullmatch(normal(name)) and normal(name) not in taken]
        if "candidates" not in roles and len(single) > 1:
            roles["candidates"] = sorted(single, key=_order)
        return roles

    def no_column(self, role: Role, names: Iterable[str], label: str) -> InputError:
        """Complain that a role has no column."""
        sought = self.named.get(role) or " or ".join(_NAMES[role][0].split())
        listed = ", ".join(map(str, names))[:200]
        return InputError(f"{label}: no column named {sought}, among: {listed}. Set data.columns.{role} to its name.")

    def example(self, row: Row, number: int, tally: Counter[str] | None) -> Example:
        """Read one row. Its answers are read, and required, only if there is a `tally` for repairs to them."""
        roles = self.roles(row)
        cell = {role: row.values[names[0]] for role, names in roles.items()}
        passages = _passages(cell["passage"], roles["passage"][0], row.label)
        question = _BLANKS.sub(BLANK, _text(cell.get("question"), row.label).strip())
        if not question and BLANK not in " ".join(passage.text for passage in passages):
            if "question" not in roles and len(row.values) > 1:
                raise self.no_column("question", row.values, row.label)
            raise InputError(f"{row.label}: there is no question, and the passage has no {BLANK}.")

        several = [row.values[name] for name in roles.get("candidates", [])]
        listed = [
            _text(item, row.label).strip() for item in (_candidates(several[0]) if len(several) == 1 else several)
        ]
        answers: tuple[Answer, ...] = ()
        if tally is not None:
            if "answer" not in roles:
                raise self.no_column("answer", row.values, row.label)
            given = _answers(cell["answer"], cell.get("answer_start"), row.label)
            if self.first_number is not None and not any(listed):
                raise self.no_column("candidates", row.values, row.label)
            tally.update(["questions have no answer"] * (not given))
            answers = tuple(
                Answer(self._choice(text, listed, row.label)) if any(listed) else _placed(text, start, passages, tally)
                for text, start in given
            )
        id = _text(cell.get("id"), row.label).strip() or str(number)
        return Example(id, question, passages, answers, tuple(filter(None, listed)))

    def _choice(self, answer: str, candidates: list[str], label: str) -> str:
        """Find the candidate that an answer spells out, letters or numbers."""
        lettered = ascii_lowercase.find(answer.lower()) if len(answer) == 1 else -1
        if self.first_number is not None and answer.isdecimal():
            place = int(answer) - self.first_number
        elif words(answer) in (spelt := list(map(words, candidates))):
            place = candidates.index(answer) if answer in candidates else spelt.index(words(answer))
            if answer not in candidates and lettered in range(len(candidates)) and lettered != place:
                raise InputError(
                    f"{label}: '{answer}' could be a candidate's letter or its text. Write the text exactly."
                )
        elif answer.isdecimal():
            raise InputError(
                f"{label}: the answer {answer} is none of the candidates. If it is a candidate's number, say what the "
                "first one's is with data.first_number=0 or 1."
            )
        else:
            place = lettered
        if not (0 <= place < len(candidates) and candidates[place]):
            raise InputError(f"{label}: the answer '{answer}' is none of the candidates {candidates}.")
        return candidates[place]


def _text(value: Any, label: str) -> str:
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
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError):
                return parse(value)
    return value


def _passages(value: Any, column: str, label: str) -> tuple[Passage, ...]:
    texts = [_text(item, label) for item in (value if isinstance(value, list) else [value])]
    if not any(map(str.strip, texts)):
        raise InputError(f"{label}: the passage is empty.")
    return (Passage.of_sentences(texts),) if normal(column) == "sentences" else tuple(map(Passage, texts))


def _candidates(value: Any) -> list[Any]:
    value = _unpacked(value)
    if isinstance(value, Mapping):
        is_paired = isinstance(value.get("text"), list)  # as in {"label": ["A", "B"], "text": [...]}
        pairs = zip(value.get("label") or count(), value["text"], strict=False) if is_paired else value.items()
        value = [text for _, text in sorted(pairs, key=lambda pair: _order(pair[0]))]
    if isinstance(value, str):
        return value.split(next((mark for mark in "|\n;," if mark in value), "|"))
    return value if isinstance(value, list) else [value]


def _answers(value: Any, start: Any, label: str) -> list[tuple[str, Any]]:
    """Pair each answer's text with its offset, from a text, a list, or SQuAD's two layouts."""
    value, start = _unpacked(value), _unpacked(start)
    if isinstance(value, Mapping):
        fields = {normal(key): inner for key, inner in value.items()}
        return _answers(fields.get("text"), fields.get("answer_start"), label)
    if isinstance(value, list):
        starts = start if isinstance(start, list) and len(start) == len(value) else [None] * len(value)
        return [pair for item, at in zip(value, starts, strict=True) for pair in _answers(item, at, label)]
    if not (text := _text(value, label).strip()):
        raise InputError(f"{label}: the answer is empty. Fill it in, write [] if there is none, or remove the row.")
    return [(text, _text(start, label).strip())]


def _placed(text: str, start: str, passages: tuple[Passage, ...], tally: Counter[str]) -> Answer:
    """Check an answer's offset. A wrong one moves to the nearest occurrence of the answer, if there is any."""
    if not start.isdecimal():
        return Answer(text)
    places = [match.start() for match in re.finditer(f"(?={re.escape(text)})", passages[0].text)]
    place = min(places, key=lambda place: abs(place - int(start)), default=None)
    if place != int(start):
        tally["answer offsets that were wrong"] += 1
    return Answer(text, None if place is None else Span(0, place, place + len(text)))
