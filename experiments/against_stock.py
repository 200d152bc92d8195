"""Train a reader of each family briefly on the fast paths and on stock layers, and compare their losses.

    python -m experiments.against_stock [--output FILE]

Both start from the same weights and see the same batches, without dropout. It runs on a GPU if there is one.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import qa_zoo
from experiments.arguments import parser_for
from experiments.machine import ON_GPU
from qa_zoo.data.sources.stories import Stories

MODELS = ("gated_attention", "dynamic_chunk", "joint_reader_ranker", "hotpot_baseline", "mhpgm", "pointer_generator")
MODELS += ("seq2seq", "ntm")
STEPS, TOLERANCE = 20, 0.1  # A broken path is far off, and bfloat16's rounding grows with each step.


def _stories(folder: Path) -> Path:
    """Write questions that every family can read: each has its story, a distractor, and a supporting fact."""
    rows = []
    for example in Stories(train_size=80).examples("train", Counter()):
        answer = example.answers[0].text
        passages = [["Story", [example.context]], ["Weather", ["It rained all day."]]]
        rows.append(
            {"context": passages, "question": example.question, "answer": answer, "supporting_facts": [["Story", 0]]}
        )
    (path := folder / "stories.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def compare(model: str) -> dict[str, Any]:
    """Give both back ends' losses, and their largest difference as a share of the first loss."""
    settings = [f"model={model}", "embedding.word_dropout=0", "data=files", "data.batch_size=16", "score_test=false"]
    settings += [f"trainer={'gpu' if ON_GPU else 'cpu'}", f"trainer.max_steps={STEPS}", "trainer.log_every_n_steps=1"]
    settings += ["trainer.val_check_interval=1000", "optimizer.lr=0.001"]
    if model != "ntm":
        settings.append("model.dropout=0")
    losses = {}
    with tempfile.TemporaryDirectory() as folder:
        settings.append(f"data.train={_stories(Path(folder))}")
        for backend in ("tuned", "stock"):
            run = qa_zoo.train(*settings, f"backend={backend}", f"run_dir={folder}/{backend}")
            losses[backend] = [value for _, name, value in run.logged() if name == "train/loss"]
    difference = max(abs(a - b) for a, b in zip(*losses.values(), strict=True)) / losses["stock"][0]
    return {"agrees": difference <= TOLERANCE, "difference": round(difference, 5), **losses}


def main() -> None:
    """Print a line for each reader."""
    parser = parser_for(__doc__)
    parser.add_argument("--output", type=Path, help="also write the losses as JSON")
    output, results = parser.parse_args().output, {}
    for model in MODELS:
        try:
            results[model] = compare(model)
        except Exception as error:  # One family's failure should not hide the others'.
            results[model] = {"agrees": False, "error": f"{type(error).__name__}: {error}"}
        print(model, {key: value for key, value in results[model].items() if not isinstance(value, list)}, flush=True)
        if output:
            output.write_text(json.dumps(results) + "\n")
    sys.exit(0 if all(result["agrees"] for result in results.values()) else 1)


if __name__ == "__main__":
    main()
