"""Which column takes which role."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from qa_zoo.data.io.records import Row
from qa_zoo.data.io.user import cells, nesting
from qa_zoo.data.io.user.tables import normal
from qa_zoo.data.text.tokenizer import BLANK
from qa_zoo.errors import InputError

Role = Literal[
    "id",
    "passage",
    "question",
    "answer",
    "answer_start",
    "candidates",
    "supporting_facts",
    "unanswerable",
    "answerable",
]
Roles = dict[Role, list[str]]

# For each role, the names that mean it for certain, and those that are a guess, made in the absence of any such.
_NAMES: dict[Role, tuple[str, str]] = {
    "id": ("id", "qid question_id example_id uid"),
    "passage": ("passage passages context", "text document story article paragraph paragraphs sentences"),
    "question": ("question", "query questions prompt"),
    "answer": ("answer answers", "answer_text correct_answer answer_key answerkey gold label target"),
    "answer_start": ("answer_start", "answer_starts start_char char_start"),
    "candidates": ("candidates options choices", "answer_options answer_choices"),
    "supporting_facts": ("supporting_facts", ""),
    "unanswerable": ("is_impossible", "impossible unanswerable is_unanswerable no_answer"),
    "answerable": ("answerable", "is_answerable has_answer"),
}
# The further names that sources and targets go by, where there are no questions.
_PAIR_NAMES: dict[Role, str] = {
    "passage": "source src input",
    "answer": "summary summaries highlights headline abstract tgt output",
}
_MAY_BE_SEVERAL = ("answer", "candidates")
_ONE_CANDIDATE = re.compile(r"(option|choice|candidate|ending)_?([a-r]|\d+)|[a-h]")
_ONE_ANSWER = re.compile(r"answers?_?([a-r]|\d+)")
_ALIASES = "answer_aliases"


def known_names(role: Role) -> list[str]:
    """List the names by which a role is recognised."""
    return " ".join(_NAMES[role]).split()


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _matching(name: str, header: Sequence[str]) -> list[str]:
    """Find a given name in a header: as it is spelt, else in any letter case, else as a dotted name."""
    if name in header:
        return [name]
    if alike := [column for column in header if normal(column) == normal(name)]:
        return alike
    return [name] if name.partition(".")[0] in header else []


@dataclass
class Columns:
    """Assigns roles to columns by their names.

    Attributes:
        named: The column for each role that the user has named. Answers and candidates may have several.
        usual: More names to look for, before our own. Unlike `named`, they need not be there.
        pairs: Whether rows are sources with their targets, which need no question.
    """

    named: Mapping[Role, str | list[str] | None] = field(default_factory=dict)
    usual: Mapping[Role, str | list[str] | None] = field(default_factory=dict)
    pairs: bool = False

    def __post_init__(self) -> None:
        self._given = {role: _listed(self.named.get(role) or self.usual.get(role)) for role in _NAMES}
        self._taken = {normal(name) for names in self._given.values() for name in names}
        self._roles_by_header: dict[tuple[str, ...], Roles] = {}

    def names(self, role: Role, header: Iterable[str]) -> bool:
        """Tell whether some cells, taken as a table's header, name a role."""
        return bool(self._find(role, [cell.strip() for cell in header if len(cell) < 100]))

    def is_given(self, role: Role, column: str) -> bool:
        """Tell whether it is the user who gave a column its role."""
        return normal(column) in map(normal, self._given[role])

    def is_guess(self, role: Role, column: str) -> bool:
        """Tell whether a column has its role only by a name that could mean something else."""
        return not self.is_given(role, column) and normal(column) not in _NAMES[role][0].split()

    def is_pair(self, row: Row, *, labelled: bool) -> bool:
        """Tell a source with its target, or without if not `labelled`, from a question or a passage with a blank.

        A column that we cannot place may be the question under another name, so it leaves only telling names.
        """
        roles = self.roles(row)
        if roles.keys() & {"question", "candidates"} or (labelled and "answer" not in roles):
            return False
        if any(normal(name) in usual.split() for role, usual in _PAIR_NAMES.items() for name in roles.get(role, [])):
            return True
        is_target = all(normal(name) == "target" or self.is_given("answer", name) for name in roles.get("answer", []))
        return is_target and not self.unread(row) and BLANK not in str(nesting.cell(row, roles["passage"][0]))

    def roles(self, row: Row) -> Roles:
        """Give the columns of each role that a row has."""
        if (header := tuple(row.values)) not in self._roles_by_header:
            self._roles_by_header[header] = self._assign(row)
        return self._roles_by_header[header]

    def unread(self, row: Row) -> list[str]:
        """List the columns that have no role."""
        used = [name for names in self.roles(row).values() for name in names]
        read = {name if name in row.values else name.partition(".")[0] for name in used}
        return [name for name in row.values if name not in read]

    def _find(self, role: Role, header: Sequence[str]) -> list[str]:
        """Find the columns that go by a role's best name."""
        given = [_matching(name, header) for name in self._given[role]]
        if given and all(given):
            return [column for columns in given for column in columns]
        if self.named.get(role):
            return []
        certain, guessed = _NAMES[role]
        for tier in (certain, f"{guessed} {_PAIR_NAMES.get(role, '')}" if self.pairs else guessed):
            if found := [name for name in header if normal(name) in set(tier.split()) - self._taken]:
                return ["id"] if "id" in found else found  # A database's `_id` may stand beside it.
        return []

    def _assign(self, row: Row) -> Roles:
        header = list(row.values)
        roles: Roles = {}
        for role in _NAMES:
            found = self._find(role, header)
            if len(found) > 1 and not (role in _MAY_BE_SEVERAL and len(found) == len(self._given[role])):
                raise InputError(
                    f"{row.label}: {' and '.join(found)} could each be the {role}. Set data.columns.{role} to one."
                )
            if found:
                roles[role] = found
            elif role == "passage" or (self.named.get(role) and role != "answer"):
                raise self.no_column(role, row)
        free = sorted((name for name in header if normal(name) not in self._taken), key=cells.order)
        options = [name for name in free if _ONE_CANDIDATE.fullmatch(normal(name))]
        if "candidates" not in roles and len(options) > 1:
            roles["candidates"] = options
        if alternatives := self._alternatives(roles, free, row.label):
            roles["answer"] += alternatives
        used = [name for names in roles.values() for name in names]
        if twice := [name for name in used if used.count(name) > 1]:
            raise InputError(f"{row.label}: {twice[0]} is given two roles. Give each its own column in data.columns.")
        return roles

    def _alternatives(self, roles: Roles, free: Sequence[str], label: str) -> list[str]:
        """Find further right answers, such as `answer_2`. They are never candidates unasked: a reader sees those."""
        answer = roles.get("answer", [""])[0]
        numbered = [name for name in free if _ONE_ANSWER.fullmatch(normal(name))]
        if self.is_given("answer", answer) or "candidates" in roles:
            return []
        if answer and not self.is_guess("answer", answer):
            return numbered + [name for name in free if normal(name) == _ALIASES]
        if len(numbered) > 1:
            raise InputError(f"{label}: {answers_or_candidates(numbered, numbered)}")
        return []

    def no_column(self, role: Role, row: Row) -> InputError:
        """Complain that a role has no column, and propose any nested fields that would do."""
        sought = " and ".join(_listed(self.named.get(role))) or " or ".join(_NAMES[role][0].split())
        advice = f"Set data.columns.{role} to its name"
        if role in (nested := nested_roles(row.values)):
            advice = "It may be nested: try " + " ".join(f"data.columns.{r}={name}" for r, name in nested.items())
        elif role == "question":
            advice += ", or data.pairs=true if rows are sources and targets"
        return InputError(f"{row.label}: no column named {sought}, among: {', '.join(row.values)[:200]}. {advice}.")


def answers_or_candidates(answers: Sequence[str], candidates: Sequence[str]) -> str:
    """Ask whether columns such as `answer_1` and `answer_2` are all right, or are there to choose from."""
    right, options = ",".join(answers)[:150], ",".join(candidates)[:150]
    return (
        f"{options} could be right answers, or options to choose from. "
        f"Say which, with 'data.columns.answer=[{right}]' or 'data.columns.candidates=[{options}]'."
    )


def nested_roles(record: Mapping[str, Any]) -> dict[Role, str]:
    """Propose a dotted name for the passage, the question and the answer, where a record holds them further down."""
    fields = list(nesting.fields(record))
    nested = [(name, value) for name, value in fields if "." in name and name not in record]
    spans = [name for name, value in nested if isinstance(value, Mapping) and cells.offset_in(value) is not None]
    labels = [*spans, *(name for name, _ in fields if normal(name.rpartition(".")[2]) in known_names("answer"))]
    within_labels = tuple(f"{name}." for name in labels)  # `answers.text` must not be proposed as the passage.
    texts = {name: value for name, value in nested if isinstance(value, str) and not name.startswith(within_labels)}

    def called(role: Role) -> list[str]:
        return [name for name in texts if normal(name.rpartition(".")[2]) in known_names(role)]

    others = called("question") + called("answer")
    by_length = sorted((name for name in texts if name not in others), key=lambda name: -len(texts[name]))
    proposals: dict[Role, list[str]] = {
        "passage": called("passage") or [name for name in by_length if " " in texts[name]],
        "question": called("question"),
        "answer": spans or called("answer"),
    }
    return {role: names[0] for role, names in proposals.items() if names}
