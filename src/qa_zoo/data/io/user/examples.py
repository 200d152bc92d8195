"""The example that a row makes."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from qa_zoo.data.example import Answer, Example, Fact, Passage
from qa_zoo.data.io import titled_passages
from qa_zoo.data.io.records import Row
from qa_zoo.data.io.user import answers, cells, nesting
from qa_zoo.data.io.user.columns import Columns, Role, nested_roles
from qa_zoo.data.io.user.tables import normal
from qa_zoo.data.text.tokenizer import BLANK
from qa_zoo.errors import InputError

_BLANKS = re.compile(r"\bXXXXX\b|@placeholder\b")


@dataclass
class RowReader:
    """Reads rows as examples.

    Attributes:
        columns: Which column takes which role.
        first_number: What a numeric answer calls the first candidate, if answers are numbers of candidates.
    """

    columns: Columns
    first_number: int | None = None

    def example(self, row: Row, number: int, tally: Counter[str] | None) -> Example:
        """Read one row. Its answers are read, and required, only if there is a `tally` for repairs to them."""
        passages = self.passages(row)
        question = self._question(row, passages)
        candidates = self._candidates(row)
        right: tuple[Answer, ...] = ()
        facts: tuple[Fact, ...] = ()
        if tally is not None:
            right = self._answers(row, passages, candidates, tally)
            if not right:
                tally["questions have no answer"] += 1
            if any(passage.title for passage in passages) and (cited := self._cell(row, "supporting_facts")):
                label = f"{row.label}, {self.columns.roles(row)['supporting_facts'][0]}"
                facts = titled_passages.facts(cells.nested(cited), label, passages, tally)
        id = cells.as_id(self._cell(row, "id"), row.label) or str(number)
        return Example(id, question, passages, right, tuple(filter(None, candidates)), facts)

    def passages(self, row: Row) -> tuple[Passage, ...]:
        """Read a row's passages alone."""
        (column,) = self.columns.roles(row)["passage"]
        value = nesting.cell(row, column)
        if not cells.is_passage(value) and "passage" in (nested := nested_roles({column: value})):
            raise InputError(
                f"{row.label}: expected text in {column}, but found nested fields. "
                f"Name the one to read, as in data.columns.passage={nested['passage']}."
            )
        passages = cells.as_passages(value, column, row.label)
        titles = nesting.titles_beside(row, column)
        if isinstance(titles, list) and len(titles) == len(passages):
            return tuple(p._replace(title=cells.as_text(t, row.label)) for p, t in zip(passages, titles, strict=True))
        return passages

    def _cell(self, row: Row, role: Role) -> Any:
        names = self.columns.roles(row).get(role)
        return nesting.cell(row, names[0]) if names else None

    def _question(self, row: Row, passages: tuple[Passage, ...]) -> str:
        if isinstance(value := self._cell(row, "question"), list):
            raise InputError(f"{row.label} holds a list of questions. Give each question a record of its own.")
        question = _BLANKS.sub(BLANK, cells.as_text(value, row.label).strip())
        if question or self.columns.pairs or any(BLANK in passage.text for passage in passages):
            return question
        if "question" not in self.columns.roles(row) and (len(row.values) > 1 or nested_roles(row.values)):
            raise self.columns.no_column("question", row)
        raise InputError(f"{row.label}: there is no question, and the passage has no {BLANK}.")

    def _candidates(self, row: Row) -> list[str]:
        """Read the candidates. Blank ones keep their places, which letters and numbers count."""
        values = [nesting.cell(row, name) for name in self.columns.roles(row).get("candidates", [])]
        listed = cells.as_candidates(values[0], row.label) if len(values) == 1 else values
        return [cells.as_text(item, row.label).strip() for item in listed]

    def _answers(
        self, row: Row, passages: tuple[Passage, ...], candidates: list[str], tally: Counter[str]
    ) -> tuple[Answer, ...]:
        unanswerable = cells.as_flag(self._cell(row, "unanswerable"), row.label)
        answerable = cells.as_flag(self._cell(row, "answerable"), row.label)
        if unanswerable or answerable is False:
            return ()  # Any text beside the flag is a plausible answer, and wrong.
        written = self._written(row, "\n".join([*(passage.text for passage in passages), *filter(None, candidates)]))
        if not written and (answerable or unanswerable is False):
            raise InputError(f"{row.label} is marked as answerable, but has no answer. Add one, or change the mark.")
        if any(candidates):
            texts = [answer.text.strip() for answer in written]
            return tuple(Answer(answers.chosen(text, candidates, self.first_number, row.label)) for text in texts)
        if self.first_number is not None:
            raise self.columns.no_column("candidates", row)
        return tuple(answers.located(answer, passages, tally) for answer in answers.without_markers(written, row.label))

    def _written(self, row: Row, context: str) -> list[answers.Written]:
        """Read the answer's column, and then whatever the columns of alternatives add."""
        if "answer" not in (roles := self.columns.roles(row)):
            raise self.columns.no_column("answer", row)
        first, *others = (nesting.cell(row, name) for name in roles["answer"])
        if normal(roles["answer"][0]) == "highlights" and isinstance(first, list):  # One summary's lines.
            first = "\n".join(cells.as_text(line, row.label) for line in first)
        written = answers.read_cell(first, self._cell(row, "answer_start"), context, row.label)
        for alternative in answers.read_cell(others, None, context, row.label):
            if alternative.text.strip() not in ("", *(answer.text.strip() for answer in written)):
                written = [*(answer for answer in written if answer.text.strip()), alternative]
        return written
