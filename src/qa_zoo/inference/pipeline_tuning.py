"""Tuning a pipeline's weights, and storing it as a run of its own."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from qa_zoo.data.cache.table import Table
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.leakage import check_scorable, scorable
from qa_zoo.devices import choose_device
from qa_zoo.errors import InputError
from qa_zoo.inference.derived_run import copy_model, new_run
from qa_zoo.inference.entailment import Entailment
from qa_zoo.inference.evaluate import scorer_of, write_results
from qa_zoo.inference.loading import ENTAILMENT, RANKER, READER, load_model
from qa_zoo.inference.pipeline import Pipeline, StageOutputs, Weights
from qa_zoo.inference.provenance import check_unchanged, is_own_split, recall_validation
from qa_zoo.metrics.base import Scorer
from qa_zoo.runs.folder import Run, check_vacant, write_description
from qa_zoo.tasks.base import Answered, Evaluation
from qa_zoo.tasks.ranking.passages import RankingTask

_GAMMAS, _POWERS, _LAMBDAS = (1, 2, 4, 8, 16, 32), (0, 0.5, 1, 2, 4), (0, 0.1, 0.25, 0.5, 0.75, 1)


def _evaluated(outputs: Sequence[StageOutputs], weights: Weights, scorer: type[Scorer]) -> Evaluation:
    return Evaluation.of([Answered(row, s.combine(weights), s.example) for row, s in enumerate(outputs)], scorer)


def _tuned(pipeline: Pipeline, outputs: Sequence[StageOutputs], scorer: type[Scorer]) -> dict[str, Weights]:
    """Tune each stage on top of the reader, and then all together. The pipeline gets the last row."""

    def best(*grid: Sequence[float]) -> Weights:
        return max(map(Weights._make, product(*grid)), key=lambda weights: _evaluated(outputs, weights, scorer).main)

    rows = {"reader_alone": Weights(0, 0, 0), "with_bm25": best([0], _POWERS[1:], [0])}
    if pipeline.ranker:
        rows |= {"with_ranker": best(_GAMMAS, [0], [0]), "with_ranker_and_bm25": best(_GAMMAS, _POWERS, [0])}
    pipeline.weights = list(rows.values())[-1]
    if pipeline.entailment:
        pipeline.check_entailment(outputs)
        pipeline.weights = rows["with_entailment"] = best(*([weight] for weight in pipeline.weights[:2]), _LAMBDAS)
    return rows


def _by_stage(pipeline: Pipeline, table: Table, stages: dict[str, Weights], scorer: type[Scorer]) -> Evaluation:
    """Score the whole pipeline, and beside that each stage, from one reading of a split."""
    outputs = pipeline.run_stages(list(map(table.example, range(len(table)))))
    pipeline.check_entailment(outputs)
    by_stage = {name: _evaluated(outputs, weights, scorer) for name, weights in stages.items()}
    whole = list(by_stage.values())[-1]
    whole.scores.update({f"{m}/{name}": own.scores[m] for m in scorer.names[:2] for name, own in by_stage.items()})
    return whole._replace(stages=by_stage)


def build_pipeline(
    reader: Path, ranker: Path | None, entailment: str | None, data: dict[str, Any], output: Path
) -> Run:
    """Tune on examples that training held out, score each stage, and store copies of all the parts."""
    check_vacant(output)
    classifier = Entailment(entailment, choose_device("auto")) if entailment else None
    corpus, lister = Corpus.from_config(data), RankingTask()
    corpus.check_held_out()
    parts = {name: path for name, path in ((READER, reader), (RANKER, ranker)) if path}
    models = {name: load_model(path) for name, path in parts.items()}
    for name, path in parts.items():
        recall_validation(path, models[name], data)
    pipeline = Pipeline(models[READER], models.get(RANKER), classifier)
    scorer, notes = (
        scorer_of(pipeline, corpus),
        check_scorable(corpus, "validation", pipeline.task, pipeline.fingerprints),
    )
    has_test, test_notes = scorable(corpus, "test", pipeline.task, pipeline.fingerprints)
    for path in parts.values():
        if has_test and is_own_split(path, data, "test"):
            check_unchanged(path, corpus, "test", pipeline.task)

    split, rows = corpus.tuning(lister)
    if not len(rows):
        raise InputError(f"{corpus.source.title} has too few training examples to hold any out for tuning.")
    stages = _tuned(pipeline, pipeline.run_stages(list(map(corpus.table(split, lister).example, rows))), scorer)

    evaluations = {"validation": _by_stage(pipeline, corpus.table("validation", pipeline.task), stages, scorer)}
    if has_test:
        evaluations["test"] = _by_stage(pipeline, corpus.table("test", pipeline.task), stages, scorer)

    tuning_notes = [
        f"{name}: " + "γ = {:g}, power {:g}, λ = {:g}".format(*weights) + f", tuned on {len(rows)} {split} examples."
        for name, weights in list(stages.items())[1:]
    ]
    model = {"name": "pipeline", ENTAILMENT: entailment, READER: str(reader), RANKER: ranker and str(ranker)}
    with new_run(output, {"model": model, "data": data}) as draft:
        for name, path in parts.items():
            copy_model(path, draft.model / name)
        if classifier:
            classifier.pretrained.save(draft.model / ENTAILMENT)
        write_description(draft.model, {"pipeline": pipeline.weights._asdict(), "data": data})
        write_results(draft, corpus, pipeline.task, evaluations, None, tuning_notes, notes + test_notes)
    return Run(output)
