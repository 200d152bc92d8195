"""Scoring any system's predictions."""

from collections import Counter
from pathlib import Path

from qa_zoo.data.corpus import Corpus
from qa_zoo.data.example import Missing, Prediction
from qa_zoo.data.io import archives
from qa_zoo.data.sources.base import Size
from qa_zoo.errors import InputError
from qa_zoo.inference.submissions import protocol_of, read_predictions
from qa_zoo.metrics.base import Scorer
from qa_zoo.metrics.protocols import for_source
from qa_zoo.tasks.base import Answered, Evaluation, distinct_ids


def score_file(path: Path, corpus: Corpus, split: str, protocol: str | None = None) -> tuple[Evaluation, Counter[str]]:
    """Score a file of predictions, in our format or the benchmark's own, and count what the notes should say."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a file of predictions.")
    tally: Counter[str] = Counter()
    examples = list(corpus.examples(split, tally))
    if not any(example.answers for example in examples):
        raise InputError(f"The {split} split of {corpus.source.title} has no answers to score against.")

    given: dict[str, Prediction] = {}
    scorer: Scorer | None = None
    for member in archives.members(path):
        if scorer is None:
            named = Scorer.named(protocol or protocol_of(member, corpus.source))
            scorer = named() if protocol == "squad" else for_source(named, corpus.source)()  # Ours is `tokens`.
        for prediction in read_predictions(member, scorer, examples):
            if given.setdefault(prediction.id, prediction) != prediction:
                raise InputError(f"{member.label} has two different predictions for {prediction.id}.")
    ids = distinct_ids(examples)
    if scorer is None or ids.isdisjoint(given):
        raise InputError(
            f"{path} has a prediction for none of the {split} examples of {corpus.source.title}, whose ids are like "
            f"{examples[0].id}. Check --data and --split."
        )

    answered = [Answered(row, given.get(e.id) or Missing(e.id, "", 0.0), e) for row, e in enumerate(examples)]
    tally[Size.EXAMPLES] = len(examples)
    tally["examples have no prediction, and score 0"] = len(ids - given.keys())
    tally["predictions are for no example of this split"] = len(given.keys() - ids)
    return Evaluation.of(answered, type(scorer)).with_slow_scores(), +tally
