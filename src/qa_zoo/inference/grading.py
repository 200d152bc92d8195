"""Scoring any system's predictions."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from qa_zoo.data import files, rows
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.example import Example, Missing, Prediction
from qa_zoo.data.user.cells import as_text
from qa_zoo.errors import InputError
from qa_zoo.metrics.base import Scorer
from qa_zoo.metrics.protocols import for_source
from qa_zoo.tasks.base import Answered, Evaluation, distinct_ids
from qa_zoo.terminal import one_cell

_PRINTED = re.compile(r"([^\t]+)\t([^\t]*)\t(\d\.\d{3})")


def grade(path: Path, corpus: Corpus, split: str, protocol: str | None = None) -> tuple[Evaluation, list[str]]:
    """Score a file of predictions, in our format or the benchmark's own, and give the notes that go with the score."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a file of predictions.")
    tally: Counter[str] = Counter()
    examples = list(corpus.source.examples(corpus.origin(split), tally))
    if not any(example.answers for example in examples):
        raise InputError(f"The {split} split of {corpus.source.title} has no answers to score against.")
    named = Scorer.named(protocol or next(iter(corpus.source.protocols), "tokens"))
    scorer = named() if protocol == "squad" else for_source(named, corpus.source)()

    given: dict[str, Prediction] = {}
    for member in files.members(path):
        for prediction in _read(member, scorer, examples):
            if given.setdefault(prediction.id, prediction) != prediction:
                raise InputError(f"{member.label} has two different predictions for {prediction.id}.")
    ids = distinct_ids(examples)
    if ids.isdisjoint(given):
        raise InputError(
            f"{path} has a prediction for none of the {split} examples of {corpus.source.title}, whose ids are like "
            f"{examples[0].id}. Check --data and --split."
        )

    answered = [Answered(row, given.get(e.id) or Missing(e.id, "", 0.0), e) for row, e in enumerate(examples)]
    tally["examples"] = len(examples)
    tally["examples have no prediction, and score 0"] = len(ids - given.keys())
    tally["predictions are for no example of this split"] = len(given.keys() - ids)
    return Evaluation.of(answered, type(scorer)).with_slow_scores(), corpus.caveats(split, +tally)


def _read(member: files.Member, scorer: Scorer, examples: Sequence[Example]) -> Iterable[Prediction]:
    """Tell by the first line between records with ids, what `predict` prints, and the benchmark's own format."""
    _, first = next(member.lines(), (0, ""))
    member.stream.seek(0)
    if _PRINTED.fullmatch(first):
        printed = (_PRINTED.fullmatch(line) for _, line in member.lines())  # Supporting sentences stand between them.
        ids = {one_cell(example.id): example.id for example in examples}
        return [Prediction(ids.get(line[1], line[1]), line[2], float(line[3])) for line in printed if line]
    if first.lstrip().startswith("[") and member.name.endswith(".json"):
        return map(prediction_in, rows.numbered(rows.json_document(member), member.label))
    try:
        is_ours = "id" in json.loads(first).keys()  # noqa: SIM118
    except (ValueError, AttributeError, RecursionError):
        is_ours = False
    return map(prediction_in, rows.json_lines(member)) if is_ours else scorer.read_official(member, examples)


def prediction_in(row: rows.Row) -> Prediction:
    """Read a record as `evaluate --output` writes it, or with just an id and an answer."""
    if not (names := row.values.keys() & {"answer", "prediction_text"}) or "id" not in row.values:
        raise InputError(f"{row.label}: a prediction needs an id and an answer. It has: {', '.join(row.values)}.")
    try:
        prediction = Prediction.from_json({**row.values, "answer": as_text(row.values[min(names)], row.label)})
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{row.label} is no prediction as `evaluate --output` writes them ({error}).") from error
    if not all(isinstance(fact.title, str) for fact in prediction.facts or ()):
        raise InputError(f"{row.label}: each of the facts must be a title, as text, and a sentence's number.")
    return prediction
