"""One self-contained page on a run, or on a sweep."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from qa_zoo.errors import InputError
from qa_zoo.figures import charts
from qa_zoo.figures.explanation import render
from qa_zoo.reports import tables
from qa_zoo.reports.compare import Group, compare_or_list, held_out_splits
from qa_zoo.reports.example_list import Browser, Scored, browser
from qa_zoo.reports.scores import score_cells
from qa_zoo.runs.folder import Run
from qa_zoo.runs.published import published

_MOST_POINTS = 200


def run_report(run: Run, split: str | None = None) -> str:
    """Show a run's scores beside the paper's, its curves, its breakdowns and its examples."""
    status, config, metrics = run.status(), run.config(), run.metrics()
    if status["state"] != "finished":
        raise InputError(f"{run.path} has not finished ({status['state']}). Continue it with resume={run.path}.")
    train, metric, split = metrics.pop("train"), status["metric"], _split([run], split)
    overall = {
        name: {key: value for key, value in metrics[name].items() if "/" not in key} for name in held_out_splits(status)
    }
    effort = "{steps:,} steps in {seconds:,.0f} s. ".format(**train) if train["steps"] else ""
    scored = Scored.of(run, split)
    verdicts = {row: scored.verdict(row) for row in range(len(scored.records))}
    return render(
        "report.html",
        title=f"{config['model']['name']} on {status['title']}",
        subtitle=f"{effort}Run {run.path.resolve().name}",
        table=score_cells("", overall, published(config)),
        notes=status["notes"],
        charts={"Training": _training({"": [run]}, metric), f"Subsets of {split}": _breakdowns(metrics[split], metric)},
        browser=browser(f"Examples of {split}", {"Answer": scored}, verdicts),
    )


def sweep_report(folder: Path, runs: Sequence[Run], split: str | None = None) -> str:
    """Show the comparison, every seed's curves, and the examples on which the two best systems disagree."""
    result = compare_or_list(runs)
    named = {_name(group): group.runs for group in result.groups}
    return render(
        "report.html",
        title=f"Sweep {folder.resolve().name}",
        subtitle=f"{len(runs)} runs",
        table=tables.cells(result),
        notes=tables.footnotes(result),
        charts={"Training": _training(named, result.metric)},
        browser=_disagreements(named, result.metric, split) if result.tested_on else None,
    )


def _name(group: Group) -> str:
    return " ".join(
        str(value) if key == "model" else f"{key}={value}" for key, value in group.settings.items() if value is not None
    )


def _split(runs: Sequence[Run], asked: str | None) -> str:
    scored = [split for split in ("validation", "test") if all(split in held_out_splits(r.status()) for r in runs)]
    if asked and asked not in scored:
        raise InputError(f"{runs[0].path} was not scored on {asked}, only on {' and '.join(scored)}.")
    return asked or scored[0]


def _disagreements(groups: Mapping[str, Sequence[Run]], metric: str, asked: str | None) -> Browser | None:
    """Each of the two best rows is represented by its first run. With one row, two of its seeds are compared."""
    pair = {name: runs[0] for name, runs in list(groups.items())[:2]}
    if len(pair) < 2:
        pair = {f"run {run.path}": run for runs in groups.values() for run in runs[:2]}
    if len(pair) < 2:
        return None
    split = _split(list(pair.values()), asked)
    one, other = (Scored.of(run, split, with_examples=not place) for place, run in enumerate(pair.values()))
    if len(one.records) != len(other.records):
        raise InputError(f"The {split} predictions of {one.run.path} or {other.run.path} are cut short.")
    sign = 1 if one.run.status()["higher_is_better"] else -1
    gains = (sign * (ours["score"] - theirs["score"]) for ours, theirs in zip(one.records, other.records, strict=True))
    verdicts = {
        row: "right: A is better" if gain > 0 else "wrong: B is better" for row, gain in enumerate(gains) if gain
    }
    found = browser(f"Where two systems disagree, on {split}", {"A": one, "B": other}, verdicts)
    found.notes.insert(0, "A is {}; B is {}. The score is A's {}, and A's pictures come first.".format(*pair, metric))
    return found


def _training(groups: Mapping[str, Sequence[Run]], metric: str) -> dict[str, str]:
    logged = {name: list(map(_curves, runs)) for name, runs in groups.items()}
    drawn = {}
    for key, title in (("train/loss", "Training loss"), (f"validation/{metric}", f"Validation {metric}")):
        lines = {name: [own[key] for own in runs if key in own] for name, runs in logged.items()}
        if sum(len(steps) for own in lines.values() for steps, _ in own) > 1:
            drawn[title] = charts.curves(title, lines)
    return drawn


def _curves(run: Run) -> dict[str, charts.Curve]:
    points = defaultdict(list)
    for step, name, value in run.logged():
        points[name].append((step, value))
    thinned = {name: own[:: -(len(own) // _MOST_POINTS + 1)][::-1] for name, own in points.items()}
    return {name: ([step for step, _ in own], [value for _, value in own]) for name, own in thinned.items()}


def _breakdowns(scores: Mapping[str, float], metric: str) -> dict[str, str]:
    """Draw one chart for the subsets whose names start with the same word."""
    groups: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for key, value in scores.items():
        if key.startswith(f"{metric}/"):
            subset = key.partition("/")[2]
            groups[subset.partition("_")[0]][subset] = value
    drawn = {}
    for subsets in (subsets for subsets in groups.values() if len(subsets) > 1):
        shared = "_".join(
            same[0] for same in takewhile(_alike, zip(*(s.split("_")[:-1] for s in subsets), strict=False))
        )
        labels = {name.removeprefix(f"{shared}_").replace("_", " "): value for name, value in subsets.items()}
        title = f"{metric} by {shared.replace('_', ' ') or 'subset'}"
        drawn[title] = charts.bars(title, labels, scores[metric])
    return drawn


def _alike(words: Sequence[str]) -> bool:
    return len(set(words)) == 1
