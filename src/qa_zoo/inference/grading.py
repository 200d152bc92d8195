"""Scoring any system's predictions."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from qa_zoo.data import files, rows
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.example import Example, Missing, Prediction
from qa_zoo.errors import InputError
from qa_zoo.metrics.base import Scorer
from qa_zoo.tasks.base import Answered, Evaluation


def grade(path: Path, corpus: Corpus, split: str, protocol: str | None = None) -> tuple[Evaluation, list[str]]:
    """Score a file of predictions, in our format or the benchmark's own, and give the notes that go with the score."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a file of predictions.")
    tally: Counter[str] = Counter()
    examples = list(corpus.source.examples(corpus.origin(split), tally))
    if not any(example.answers for example in examples):
        raise InputError(f"The {split} split of {corpus.source.title} has no answers to score against.")
    scorer = Scorer.named(protocol or next(iter(corpus.source.protocols), "squad"))()

    given: dict[str, Prediction] = {}
    for member in files.members(path):
        for prediction in _read(member, scorer, examples):
            if given.setdefault(prediction.id, prediction) != prediction:
                raise InputError(f"{member.label} has two different predictions for {prediction.id}.")
    ids = Counter(example.id for example in examples)
    if repeated := [id for id, count in ids.items() if count > 1]:
        raise InputError(f"Several examples have the id {repeated[0]}, so predictions cannot be matched to them.")
    if ids.keys().isdisjoint(given):
        raise InputError(
            f"{path} has a prediction for none of the {split} examples of {corpus.source.title}, whose ids are like "
            f"{examples[0].id}. Check --data and --split."
        )

    answered = [Answered(row, given.get(e.id) or Missing(e.id, "", 0.0), e) for row, e in enumerate(examples)]
    tally["examples"] = len(examples)
    tally["examples have no prediction, and score 0"] = len(ids.keys() - given.keys())
    tally["predictions are for no example of this split"] = len(given.keys() - ids.keys())
    return Evaluation.of(answered, type(scorer)).with_slow_scores(), corpus.caveats(split, +tally)


def _read(member: files.Member, scorer: Scorer, examples: Sequence[Example]) -> Iterable[Prediction]:
    _, first = next(member.lines(), (0, ""))
    member.stream.seek(0)
    try:
        is_ours = {"id", "answer"} <= json.loads(first).keys()
    except (ValueError, AttributeError, RecursionError):
        is_ours = False
    return map(_ours, rows.json_lines(member)) if is_ours else scorer.read_official(member, examples)


def _ours(row: rows.Row) -> Prediction:
    try:
        return Prediction.from_json({**row.values, "answer": row.text("answer")})
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{row.label} is no prediction as `evaluate --output` writes them ({error}).") from error
