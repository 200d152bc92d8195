"""The two ensembles of Kadlec et al. 2016. Members are chosen on validation alone."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from qa_zoo.data.corpus import Corpus
from qa_zoo.data.leakage import NotScorableError, check_scorable, validation_fingerprints
from qa_zoo.errors import InputError
from qa_zoo.inference.derived_run import copy_model, new_run
from qa_zoo.inference.evaluate import evaluate, write_results
from qa_zoo.inference.loading import load_model
from qa_zoo.inference.predictor import Ensemble, SingleModel, average
from qa_zoo.inference.provenance import check_unchanged
from qa_zoo.runs.folder import Run, check_vacant, write_description
from qa_zoo.tasks.base import Evaluation

Method = Literal["average", "greedy"]

_AVERAGED_TENTHS = 7


def choose(count: int, score: Callable[[list[int]], float], method: Method) -> list[int]:
    """Pick among `count` models, given the validation score of any selection.

    `average` takes the best 70%, but at least two. `greedy` goes once down the ranking and keeps each model that
    raises the score.
    """
    ranked = sorted(range(count), key=lambda model: -score([model]))
    if method == "average":
        return ranked[: max(2, count * _AVERAGED_TENTHS // 10)]
    chosen, best = ranked[:1], score(ranked[:1])
    for model in ranked[1:]:
        if (together := score([*chosen, model])) > best:
            chosen, best = [*chosen, model], together
    return chosen


def build_ensemble(runs: Sequence[Run], output: Path, method: Method) -> Run:
    """Make a run folder of its own for the ensemble of some runs, holding copies of the chosen members."""
    check_vacant(output)
    _check_alike(runs)
    models = [load_model(run.path) for run in runs]
    first, task = runs[0].config(), models[0].task
    if any(not isinstance(model, SingleModel) or model.task.scorer is not task.scorer for model in models):
        raise InputError("The members of an ensemble must be single readers that give the same kind of answer.")
    corpus = Corpus.from_config(first["data"])
    check_unchanged(runs[0].path, corpus, "validation", task)
    alone = [evaluate(model, corpus, "validation") for model in models]

    def together(some: list[int]) -> Evaluation:
        return Evaluation.of(average([alone[i].answered for i in some]), type(alone[0].scorer))

    sign = 1 if alone[0].scorer.higher_is_better else -1
    chosen = choose(len(runs), lambda some: sign * together(some).main, method)

    ensemble, evaluations = Ensemble([models[i] for i in chosen]), {"validation": together(chosen)}
    ensemble.fingerprints |= validation_fingerprints(corpus, task)
    try:
        test_notes = check_scorable(corpus, "test", task, ensemble.fingerprints)
    except NotScorableError as error:
        test_notes = [str(error)]
    else:
        for run in runs:
            check_unchanged(run.path, corpus, "test", task)
        evaluations["test"] = evaluate(ensemble, corpus, "test")
    training_notes = list(dict.fromkeys(note for i in chosen for note in runs[i].status()["training_notes"]))
    validation_notes = check_scorable(corpus, "validation", task, ensemble.fingerprints)
    steps, seconds = (sum(runs[i].metrics()["train"][key] for i in chosen) for key in ("steps", "seconds"))
    speed = sum(runs[i].metrics()["train"]["examples_per_second"] for i in chosen) / len(chosen)
    train = {"steps": steps, "seconds": seconds, "examples_per_second": speed}

    members = [str(runs[i].path) for i in chosen]
    config = {"model": {"name": "ensemble", "method": method}, "data": first["data"], "runs": members}
    with new_run(output, config) as draft:
        for number, i in enumerate(chosen):
            copy_model(runs[i].path, draft.model / str(number))
        write_description(draft.model, {"members": len(chosen), "data": first["data"]})
        write_results(draft, corpus, task, evaluations, train, training_notes, validation_notes + test_notes)
    return Run(output)


def _check_alike(runs: Sequence[Run]) -> None:
    if len(runs) < 2:
        raise InputError("An ensemble needs at least two runs.")
    for run in runs:
        if run.status()["state"] != "finished":
            raise InputError(f"{run.path} has not finished. Leave it out, or continue it with resume={run.path}.")
        if "validation" not in run.status()["scored_on"]:
            raise InputError(f"{run.path} has no validation score, by which an ensemble's members are chosen.")
        if run.status()["scored_on"]["validation"] != runs[0].status()["scored_on"]["validation"]:
            raise InputError(f"{run.path} and {runs[0].path} were validated on different data.")
