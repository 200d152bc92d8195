"""The examples of a report: every one with its marked passages and ranking, and some with the reader's evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from typing import Any

from qa_zoo.data.evidence import Grid
from qa_zoo.data.example import Example, Prediction
from qa_zoo.figures.explanation import SHOWN_ANSWERS
from qa_zoo.figures.marks import gold_texts, is_facts_only, marks, named
from qa_zoo.reports.predictions import SavedPredictions

_PICTURED, _CHARTS = 48, 24  # examples, and the heat maps among their pictures
_CARD_BYTES = 1_500_000


@dataclass
class Browser:
    """What the page's script lists.

    Attributes:
        title: The list's heading.
        metric: The score that the first column holds.
        systems: The name of each system whose answers are shown; empty for a run by itself.
        notes: Shown above the list.
        cards: The HTML of the rows that have pictures.
        examples: As `browser.js` reads them.
        passages: Each distinct title and text, with its number.
        subsets: Each one's name, with its number.
    """

    title: str
    metric: str
    systems: list[str]
    notes: list[str]
    cards: dict[int, str] = field(default_factory=dict)
    examples: list[dict[str, Any]] = field(default_factory=list)
    passages: dict[tuple[str, str], int] = field(default_factory=dict)
    subsets: dict[str, int] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        """The list's headings."""
        return [self.metric, "Question", *(system.partition(":")[0] or "Answer" for system in self.systems), "Gold"]

    @property
    def verdicts(self) -> list[str]:
        """Those that occur."""
        return sorted({example["verdict"] for example in self.examples})

    def data(self) -> dict[str, Any]:
        """Give what the script needs, in JSON's types."""
        lists = {name: list(getattr(self, name)) for name in ("columns", "systems", "subsets", "passages")}
        return lists | {"examples": self.examples}


def browser(title: str, systems: Mapping[str, SavedPredictions], verdicts: Mapping[int, str]) -> Browser:
    """List the rows that have a verdict, with each system's answer. The first system supplies the examples."""
    first = next(iter(systems.values()))
    found = Browser(title, first.run.status()["metric"], list(systems), list(first.notes))
    if first.examples:
        found.cards = _cards(first.examples, systems, verdicts)
        if len(found.cards) < len(verdicts):
            found.notes.append(
                f"{len(found.cards)} examples also show the reader's evidence. For any other's, use "
                "predict RUN --id ID --report FILE."
            )
    if first.examples and first.scorer:
        names = sorted({name for row in verdicts for name in first.scorer.subsets(first.examples[row])})
        found.subsets = {name: number for number, name in enumerate(names)}

    for row in dict.fromkeys([*found.cards, *verdicts]):
        record, example = first.records[row], first.examples[row] if first.examples else None
        listed = {"row": row, "id": record["id"], "verdict": verdicts[row], "score": float(f"{record['score']:.3g}")}
        listed |= {"question": "", "gold": list(dict.fromkeys(record["gold"])), "passages": [], "subsets": []}
        if example and first.scorer:
            listed |= {"question": example.question, "gold": gold_texts(example, first.predictions[row])}
            listed["passages"] = [
                found.passages.setdefault((passage.title, passage.text), len(found.passages))
                for passage in example.passages
            ]
            listed["subsets"] = [found.subsets[name] for name in first.scorer.subsets(example)]
            if first.predictions[row].facts is not None:
                listed["facts"] = named(example.supporting_facts)
        listed["answers"] = [_answer(system.predictions[row], example) for system in systems.values()]
        found.examples.append(listed)
    return found


def _answer(prediction: Prediction, example: Example | None) -> dict[str, Any]:
    answer: dict[str, Any] = {
        "text": prediction.answer,
        "probability": round(prediction.probability, 4),
        "ranking": [[text, round(weight, 2)] for text, weight in islice(prediction.ranking.items(), SHOWN_ANSWERS)],
        "marks": marks(example, prediction) if example else [],
    }
    if prediction.facts is not None:
        answer |= {"facts": named(prediction.facts), "factsOnly": is_facts_only(prediction)}
    return answer


def _cards(
    examples: list[Example], systems: Mapping[str, SavedPredictions], verdicts: Mapping[int, str]
) -> dict[int, str]:
    """Draw the evidence for some rows of each verdict, for as long as there is room."""
    kinds = sorted(set(verdicts.values()))
    by_kind = ([row for row in verdicts if verdicts[row] == kind] for kind in kinds)
    spread = (own[:: len(own) * len(kinds) // _PICTURED or 1] for own in by_kind)
    chosen = [row for row in chain(*zip_longest(*spread)) if row is not None][: _PICTURED // len(systems)]
    cards: dict[int, str] = {}
    room, charts = _CARD_BYTES, _CHARTS
    for row, *shown in zip(chosen, *(saved.explained(examples, chosen) for saved in systems.values()), strict=True):
        charts -= sum(isinstance(part, Grid) for one in shown for part in one.evidence)
        if cards and charts < 0:
            break
        card = "".join(one.card(system) for one, system in zip(shown, systems, strict=True))
        if (room := room - len(card.encode())) < 0:
            break
        cards[row] = card
    return cards
