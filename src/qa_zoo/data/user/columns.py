"""Which column is which, and the example that a row makes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Any, Literal

from qa_zoo.data import titled
from qa_zoo.data.example import Answer, Example, Fact
from qa_zoo.data.placing import placed
from qa_zoo.data.rows import Row
from qa_zoo.data.tokens import BLANK, words
from qa_zoo.data.user import cells
from qa_zoo.data.user.tables import normal
from qa_zoo.errors import InputError

Role = Literal["id", "passage", "question", "answer", "answer_start", "candidates", "supporting_facts"]

# For each role, the names that mean it for certain, and those that mean it in the absence of any such.
_NAMES: dict[Role, tuple[str, str]] = {
    "id": ("id", "qid question_id example_id uid"),
    "passage": ("passage passages context", "text document story article paragraph paragraphs sentences"),
    "question": ("question", "query questions prompt"),
    "answer": ("answer answers", "answer_text correct_answer answer_key answerkey gold label target"),
    "answer_start": ("answer_start", ""),
    "candidates": ("candidates options choices", "answer_options answer_choices"),
    "supporting_facts": ("supporting_facts", ""),
}
# The further names that sources and targets go by, where there are no questions.
_PAIR_NAMES: dict[Role, str] = {
    "passage": "source src input",
    "answer": "summary summaries highlights headline abstract tgt output",
}
_ONE_CANDIDATE = re.compile(r"(option|choice|candidate|answer|ending)_?([a-z]|\d+)|[a-h]")
_BLANKS = re.compile(r"\bXXXXX\b|@placeholder\b")


@dataclass
class Columns:
    """Reads rows as examples.

    Attributes:
        named: The column for each role that the user has named.
        usual: More names to look for, before our own.
        first_number: What a numeric answer calls the first candidate, if answers are numbers of candidates.
        pairs: Whether rows are sources with their targets, which need no question.
    """

    named: Mapping[Role, str | None] = field(default_factory=dict)
    usual: Mapping[Role, str | None] = field(default_factory=dict)
    first_number: int | None = None
    pairs: bool = False

    def __post_init__(self) -> None:
        self._known: dict[tuple[str, ...], dict[Role, list[str]]] = {}

    def names(self, role: Role, header: Iterable[str]) -> bool:
        """Tell whether some cells, taken as a table's header, name a role."""
        wanted = set().union(*self._tiers(role))
        return any(normal(cell) in wanted for cell in header if len(cell) < 100)

    def is_pair(self, row: Row, *, labelled: bool) -> bool:
        """Tell a source with its target, or without if not `labelled`, from a question or a passage with a blank.

        A column that we cannot place may be the question under another name, so it leaves only telling names.
        """
        roles = self.roles(row)
        if roles.keys() & {"question", "candidates"} or (labelled and "answer" not in roles):
            return False
        if any(normal(name) in usual.split() for role, usual in _PAIR_NAMES.items() for name in roles.get(role, [])):
            return True
        meant = {"target", *(normal(given.get("answer")) for given in (self.named, self.usual) if given.get("answer"))}
        is_target = all(normal(name) in meant for name in roles.get("answer", []))
        return is_target and len(roles) == len(row.values) and BLANK not in str(row.values[roles["passage"][0]])

    def _tiers(self, role: Role) -> list[set[str]]:
        """List the names that a role may go by, in order of preference."""
        if given := self.named.get(role):
            return [{normal(given)}]
        taken = {normal(name) for name in self.named.values() if name}
        usual, (certain, likely) = normal(self.usual.get(role) or ""), _NAMES[role]
        paired = _PAIR_NAMES.get(role, "") if self.pairs else ""
        return [set(tier.split()) - taken for tier in (usual, certain, f"{likely} {paired}")]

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
            roles["candidates"] = sorted(single, key=cells.order)
        return roles

    def no_column(self, role: Role, names: Iterable[str], label: str) -> InputError:
        """Complain that a role has no column."""
        sought = self.named.get(role) or " or ".join(_NAMES[role][0].split())
        listed = ", ".join(map(str, names))[:200]
        other = ", or data.pairs=true if rows are sources and targets" * (role == "question")
        return InputError(
            f"{label}: no column named {sought}, among: {listed}. Set data.columns.{role} to its name{other}."
        )

    def example(self, row: Row, number: int, tally: Counter[str] | None) -> Example:
        """Read one row. Its answers are read, and required, only if there is a `tally` for repairs to them."""
        roles = self.roles(row)
        cell = {role: row.values[names[0]] for role, names in roles.items()}
        passages = cells.as_passages(cell["passage"], roles["passage"][0], row.label)
        question = _BLANKS.sub(BLANK, cells.as_text(cell.get("question"), row.label).strip())
        if not (question or self.pairs) and BLANK not in " ".join(passage.text for passage in passages):
            if "question" not in roles and len(row.values) > 1:
                raise self.no_column("question", row.values, row.label)
            raise InputError(f"{row.label}: there is no question, and the passage has no {BLANK}.")

        several = [row.values[name] for name in roles.get("candidates", [])]
        listed = [
            cells.as_text(item, row.label).strip()
            for item in (cells.as_candidates(several[0]) if len(several) == 1 else several)
        ]
        answers: tuple[Answer, ...] = ()
        facts: tuple[Fact, ...] = ()
        if tally is not None:
            answers = self._answers(row, cell, passages[0].text, listed, tally)
            if any(passage.title for passage in passages) and (cited := cell.get("supporting_facts")):
                label = f"{row.label}, {roles['supporting_facts'][0]}"
                facts = titled.facts(cells.nested(cited), label, passages, tally)
        id = cells.as_text(cell.get("id"), row.label).strip() or str(number)
        return Example(id, question, passages, answers, tuple(filter(None, listed)), facts)

    def _answers(
        self, row: Row, cell: Mapping[Role, Any], passage: str, candidates: list[str], tally: Counter[str]
    ) -> tuple[Answer, ...]:
        if "answer" not in cell:
            raise self.no_column("answer", row.values, row.label)
        value = cell["answer"]
        if normal(self.roles(row)["answer"][0]) == "highlights" and isinstance(value, list):  # One summary's lines.
            value = "\n".join(cells.as_text(line, row.label) for line in value)
        given = cells.as_answers(value, cell.get("answer_start"), row.label)
        tally.update(["questions have no answer"] * (not given))
        if any(candidates):
            return tuple(Answer(self._choice(text, candidates, row.label)) for text, _ in given)
        if self.first_number is not None:
            raise self.no_column("candidates", row.values, row.label)
        return tuple(placed(text, int(at), passage, tally) if at.isdecimal() else Answer(text) for text, at in given)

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
