"""The examples of a report: all of them in a list, with as much of their text and evidence as a page can bear."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from qa_zoo.data.corpus import Corpus
from qa_zoo.data.evidence import Grid
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.io import archives, records
from qa_zoo.errors import InputError
from qa_zoo.figures.explanation import Explanation
from qa_zoo.inference.loading import load_model
from qa_zoo.inference.predictor import Model
from qa_zoo.inference.submissions import prediction_in
from qa_zoo.runs import schemas
from qa_zoo.runs.files import checked, damaged
from qa_zoo.runs.folder import Run

_CELL_BYTES, _PASSAGE_BYTES, _CARD_BYTES = 2_500_000, 3_500_000, 2_000_000
_PICTURED, _CHARTS = 48, 24  # examples, and the heat maps among their pictures


def _record(row: records.Row) -> dict[str, Any]:
    """Check a saved prediction. The page needs its score and gold answers; a picture needs the rest."""
    record = checked(row.values, schemas.Record, row.label)
    prediction_in(row)
    return record


@dataclass
class Scored:
    """A run's saved predictions on a split, with its model and the examples if its data is still at hand."""

    run: Run
    records: list[Any]
    model: Model | None = None
    examples: list[Example] | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, run: Run, split: str, *, with_examples: bool = True) -> "Scored":
        """Read them."""
        path = run.predictions(split)
        scored = cls(run, [_record(row) for member in archives.members(path) for row in records.json_lines(member)])
        if not scored.records:
            raise damaged(path, "it is empty")
        try:
            scored.model = load_model(run.path)
            if with_examples:
                table = Corpus.from_config(run.config()["data"]).table(split, scored.model.task)
                if table.digest != run.status()["scored_on"][split]:
                    raise InputError("The data has changed since the run was scored.")
                if len(table) != len(scored.records):
                    raise damaged(path, f"it has {len(scored.records):,} lines for {len(table):,} examples")
                scored.examples = list(map(table.example, range(len(table))))
        except InputError as error:
            scored.notes.append(f"There are no passages or pictures. {error}")
        return scored

    def verdict(self, row: int) -> str:
        """Judge one prediction by its main score."""
        score = self.records[row]["score"]
        if not self._ascends:
            return "wrong" if score else "right"
        return "right" if score > 99.9 else "partly right" if score > 0 else "wrong"

    @cached_property
    def _ascends(self) -> bool:
        return bool(self.run.status()["higher_is_better"])

    def explained(self, examples: Sequence[Example], chosen: Sequence[int]) -> list[Explanation]:
        """Run the model again on some rows, for its evidence."""
        some = [examples[row] for row in chosen]
        predictions = (Prediction.from_json(self.records[row]) for row in chosen)
        return list(map(Explanation, some, predictions, self.model.evidence(some))) if self.model and some else []


@dataclass
class Browser:
    """What the page's script lists. A row is its number, id, verdict, passage's number, and then its cells."""

    title: str
    columns: list[str]
    verdicts: list[str]
    rows: list[list[Any]]
    passages: list[str]
    cards: dict[int, str]
    notes: list[str]


def _fitted(texts: Sequence[str], budget: int) -> tuple[list[str], int | None]:
    """Cut the longest texts to one length, the greatest at which all fit into `budget` bytes of the page."""
    sizes = np.array([len(json.dumps(text)) + 5 * sum(map(text.count, "<>&'")) for text in texts])
    lengths, longest = np.array(list(map(len, texts))), None
    while (sizes * np.minimum(1, (longest or np.inf) / lengths.clip(min=1))).sum() > budget and longest != 1:
        longest = max(1, int(0.9 * (longest or lengths.max())))
    return [f"{text[:longest]}…" if longest and len(text) > longest else text for text in texts], longest


def browser(title: str, systems: dict[str, Scored], verdicts: dict[int, str]) -> Browser:
    """List the rows that have a verdict, with each system's answer. Pictures go to some of each verdict."""
    first = next(iter(systems.values()))
    examples, notes, kinds = first.examples, list(first.notes), sorted(set(verdicts.values()))
    cards: dict[int, str] = {}
    if examples:
        by_kind = ([row for row in verdicts if verdicts[row] == kind] for kind in kinds)
        spread = (own[:: len(own) * len(kinds) // _PICTURED or 1] for own in by_kind)
        chosen = [row for row in chain(*zip_longest(*spread)) if row is not None][: _PICTURED // len(systems)]
        room, charts = _CARD_BYTES, _CHARTS
        for row, *shown in zip(
            chosen, *filter(None, (s.explained(examples, chosen) for s in systems.values())), strict=True
        ):
            charts -= sum(isinstance(part, Grid) for one in shown for part in one.evidence)
            if (cards and charts < 0) or (room := room - len((card := "".join(o.card() for o in shown)).encode())) < 0:
                break
            cards[row] = card
        if len(cards) < len(verdicts):
            notes.append(f"The first {len(cards)} have pictures. For any other, use predict with --report.")

    order = [*cards, *(row for row in verdicts if row not in cards)]
    contexts = [examples[row].context if examples else "" for row in order]
    numbers = {text: number for number, text in enumerate(dict.fromkeys(contexts))}
    passages, longest = _fitted(list(numbers), _PASSAGE_BYTES)
    notes += [f"To keep the page small, other passages are cut to {longest:,} characters."] if longest else []
    texts = []
    for row, context in zip(order, contexts, strict=True):
        texts.append((examples[row].question or context[:160]) if examples else first.records[row]["id"])
        texts += [_answer(system.records[row]) for system in systems.values()]
        texts.append(" | ".join(dict.fromkeys(first.records[row]["gold"])) or "(no answer)")
    cells, listed = iter(_fitted(texts, _CELL_BYTES)[0]), []
    for row, context in zip(order, contexts, strict=True):
        id, score = first.records[row]["id"], f"{first.records[row]['score']:.3g}"
        listed.append([row, id, verdicts[row], numbers[context], score, *islice(cells, 2 + len(systems))])
    return Browser(title, ["Score", "Question", *systems, "Gold"], kinds, listed, passages, cards, notes)


def _answer(record: dict[str, Any]) -> str:
    return (
        record["answer"]
        or ", ".join(f"{title} #{number}" for title, number in record.get("facts", ()))
        or "(no answer)"
    )
