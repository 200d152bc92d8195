"""The manual's table of results, from the JSON in `results/`: `python -m experiments.tables` rewrites it."""

import json
import re
from pathlib import Path
from typing import Any

from experiments.arguments import parser_for
from qa_zoo.config import overrides as typed
from qa_zoo.config.compose import compose
from qa_zoo.runs.published import published

RESULTS, PAGE = Path(__file__).parent / "results", Path(__file__).parents[1] / "docs" / "results.md"

_SHOWN = {
    "accuracy": ("accuracy",),
    "f1": ("exact_match", "f1", "sp_f1", "joint_f1"),
    "sp_f1": ("sp_f1",),
    "map": ("map", "mrr"),
    "bleu_4": ("bleu_4", "rouge_l"),
    "rouge_l": ("bleu_1", "bleu_4", "rouge_l", "cider"),
    "rouge_1": ("rouge_1", "rouge_2", "rouge_l", "repetition"),
}
_HEADER = ("Row", "Scores", "Validation", "Test", "Paper", "Training data", "Minutes", "Overrides")


def _scores(scores: dict[str, float], names: list[str]) -> str:
    digits = 2 if "bit_errors" in names else 1
    return " / ".join(f"{scores[name]:.{digits}f}" if name in scores else "-" for name in names) if scores else ""


def _paper(row: dict[str, Any], names: list[str]) -> str:
    overrides = row["overrides"]
    if overrides.startswith(("pipeline", "init_from")) or "data=cnn_dailymail data.splits" in overrides:
        return ""
    paper = published(compose(typed.prepare([given for given in overrides.split() if "RUNS" not in given])))
    split = next((split for split in ("test", "validation") if paper.get(split, {}).keys() & set(names)), None)
    if not split:
        return ""
    differs = any(
        note.startswith(split) and re.search("official split|data set's|not scored, since", note)
        for note in row["notes"]
    )
    return f"{_scores(paper[split], names)} ({split}{'; not comparable' if differs else ''})"


def _data(row: dict[str, Any]) -> str:
    """Say what a row was trained on, wherever that is not the official training split."""
    if not row["train"]["steps"]:
        return "its parts'" if row["overrides"].startswith("pipeline") else "none"
    notes = " ".join(note for note in row["notes"] if note.startswith("train"))
    short = [
        f"{own} {unit} (official: {full})"
        for own, unit, full in re.findall(r"([\d,]+) (\w+), where .*? has ([\d,]+)\.", notes)
    ]
    swapped = re.findall(r"data set's (\w+ split)", notes)
    return f"{', '.join([*(f'the {split}' for split in swapped), *short]) or 'all'}; {row['train']['steps']:,} steps"


def _minutes(row: dict[str, Any]) -> str:
    threads = re.search(r"(\d+) thread", row["machine"])
    if row.get("cpu_seconds") and threads and threads[1] == "1":
        return f"{row['cpu_seconds'] / 60:.1f}"
    if not threads:
        return ""
    minutes = f"{row['train']['seconds'] / 60:.1f}"
    return minutes if threads[1] == "1" else f"{minutes} on {threads[1]} cores"


def table(rows: dict[str, dict[str, Any]]) -> str:
    """Write one recipe's rows in Markdown."""
    lines = [_HEADER, ("-",) * len(_HEADER)]
    for name, row in rows.items():
        main = next(iter(row["validation"]))
        names = [score for score in _SHOWN.get(main, (main,)) if score in row["validation"]]
        scores = (_scores(row.get(split, {}), names) for split in ("validation", "test"))
        paper = _paper(row, names)
        lines.append((name, " / ".join(names), *scores, paper, _data(row), _minutes(row), f"`{row['overrides']}`"))
    columns = [column for column in zip(*lines, strict=True) if any(column[2:])]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True))


def page() -> str:
    """Give the page with the table between each `<!-- RECIPE -->` and the next `<!-- end -->` made afresh."""

    def filled(match: re.Match[str]) -> str:
        rows = json.loads((RESULTS / f"{match[1]}.json").read_text())
        return f"<!-- {match[1]} -->\n{table(rows)}\n<!-- end -->"

    return re.sub(r"<!-- (\w+) -->\n.*?<!-- end -->", filled, PAGE.read_text("utf-8"), flags=re.DOTALL)


if __name__ == "__main__":
    parser_for(__doc__).parse_args()
    PAGE.write_text(page(), "utf-8")
