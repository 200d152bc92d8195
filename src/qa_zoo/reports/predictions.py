"""A run's saved predictions, joined again with their examples and their model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from qa_zoo.data.corpus import Corpus
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.io import archives, records
from qa_zoo.errors import InputError
from qa_zoo.figures.explanation import Explanation
from qa_zoo.inference.evaluate import scorer_of
from qa_zoo.inference.loading import load_model
from qa_zoo.inference.predictor import Model
from qa_zoo.inference.submissions import prediction_in
from qa_zoo.metrics.base import Scorer, Verdict, verdict_by_score
from qa_zoo.runs import schemas
from qa_zoo.runs.files import checked, damaged
from qa_zoo.runs.folder import Run


@dataclass
class SavedPredictions:
    """Those of one split. The model, the examples and their scorer are there as far as they are still at hand."""

    run: Run
    records: list[dict[str, Any]]
    predictions: list[Prediction]
    model: Model | None = None
    examples: list[Example] | None = None
    scorer: Scorer | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, run: Run, split: str, *, with_examples: bool = True) -> "SavedPredictions":
        """Read them."""
        path = run.predictions(split)
        rows = [row for member in archives.members(path) for row in records.json_lines(member)]
        if not rows:
            raise damaged(path, "it is empty")
        saved = cls(run, [checked(row.values, schemas.Record, row.label) for row in rows], [*map(prediction_in, rows)])
        try:
            saved.model = load_model(run.path)
            if with_examples:
                saved._find_examples(saved.model, split)
        except InputError as error:
            saved.notes.append(f"There are no passages or pictures. {error}")
        return saved

    def _find_examples(self, model: Model, split: str) -> None:
        corpus = Corpus.from_config(self.run.config()["data"])
        table = corpus.table(split, model.task)
        if table.digest != self.run.status()["scored_on"][split]:
            raise InputError("The data has changed since the run was scored, or only a part of it was.")
        if len(table) != len(self.records):
            raise damaged(
                self.run.predictions(split), f"it has {len(self.records):,} lines for {len(table):,} examples"
            )
        self.examples, self.scorer = list(map(table.example, range(len(table)))), scorer_of(model, corpus)()

    def verdicts(self) -> list[Verdict]:
        """Sum up each prediction."""
        scores = [record["score"] for record in self.records]
        if self.scorer and self.examples:
            return list(map(self.scorer.verdict, self.predictions, self.examples, scores))
        higher_is_better = self.run.status()["higher_is_better"]
        return [verdict_by_score(score, higher_is_better) for score in scores]

    def explained(self, examples: Sequence[Example], rows: Sequence[int]) -> list[Explanation]:
        """Run the model again on some rows, for its evidence."""
        some = [examples[row] for row in rows]
        evidence = self.model.evidence(some) if self.model and some else [[] for _ in some]
        return list(map(Explanation, some, (self.predictions[row] for row in rows), evidence))
