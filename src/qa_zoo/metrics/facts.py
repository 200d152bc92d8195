"""HotpotQA's supporting facts, by themselves."""

import json
from collections.abc import Collection, Iterable, Sequence

from qa_zoo.data.example import Example, Fact, Prediction
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import json_document
from qa_zoo.errors import InputError
from qa_zoo.metrics.base import MeanScorer
from qa_zoo.metrics.squad import f1_score

PARTS = ("f1", "exact_match", "precision", "recall")


def judge_facts(given: Collection[Fact] | None, gold: Collection[Fact]) -> tuple[float, float, float, float]:
    """Compare two sets of facts, giving `PARTS`."""
    if given is None:
        return 0.0, 0.0, 0.0, 0.0
    predicted, expected = set(given), set(gold)
    precision, recall = (len(predicted & expected) / max(1, len(side)) for side in (predicted, expected))
    return f1_score(precision, recall), float(predicted == expected), precision, recall


class SupportingFacts(MeanScorer):
    """Sets of titles and sentence numbers. A gold fact that the passages lack still counts."""

    protocol = "facts"
    names = tuple(f"sp_{part}" for part in PARTS)

    def judge(self, prediction: Prediction, example: Example) -> Sequence[float]:
        return judge_facts(prediction.facts, example.supporting_facts)

    def write_official(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> str:
        answers, facts = {p.id: p.answer for p in predictions}, {p.id: p.facts or () for p in predictions}
        return json.dumps({"answer": answers, "sp": facts}) + "\n"

    def read_official(self, member: Member, examples: Sequence[Example]) -> Iterable[Prediction]:
        given = json_document(member)
        try:
            answers, facts = given["answer"], given.get("sp", {})
            records = ({"id": id, "answer": answers.get(id, ""), "facts": facts.get(id)} for id in {**answers, **facts})
            return list(map(Prediction.from_json, records))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            expected = '{"answer": {id: text}, "sp": {id: [[title, sentence number], ...]}}'
            raise InputError(f"{member.label}: expected {expected}.") from error
