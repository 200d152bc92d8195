"""Time each family's commands on a user's files, at the usual size and at ten times that.

    python -m experiments.commands [MODEL...]

*Start* is a training run up to its first step: from an empty cache, and then from a full one. The other commands use
that run's model. It has taken one step, so a generator writes the longest answers.
Run it on a quiet machine.
"""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

from experiments.arguments import parser_for
from experiments.generated import RandomText
from experiments.machine import describe_machine
from experiments.processes import Cost, cost, scratch

TRAINING, ASKED = 2000, 200
MODELS = {
    "gated_attention": RandomText(passage_tokens=96, question_tokens=24),
    "dynamic_chunk": RandomText(passage_tokens=160, question_tokens=16, answer_tokens=4),
    "ap_cnn": RandomText(passage_tokens=300, question_tokens=16, answer_tokens=3, passages=10),
    "hotpot_baseline": RandomText(passage_tokens=650, question_tokens=24, answer_tokens=3, passages=5),
    "mhpgm": RandomText(passage_tokens=650, question_tokens=16, answer_tokens=8),
    "pointer_generator": RandomText(passage_tokens=40, answer_tokens=14),
    "seq2seq": RandomText(passage_tokens=54, question_tokens=8, words=40),
}


def _write(name: str, text: RandomText, size: int) -> str:
    path = Path(f"{name}{size}.jsonl")
    with path.open("w") as stream:
        for example in replace(text, size=size).examples(name, Counter()):
            passages = [{"title": passage.title, "text": passage.text} for passage in example.passages]
            row = {"passages": passages, "answer": example.answers[0].text}
            row |= {"question": example.question} if text.question_tokens else {}
            row |= {"supporting_facts": example.supporting_facts} if text.passages > 1 else {}
            stream.write(json.dumps(row) + "\n")
    return str(path)


def measure(model: str, scale: int) -> dict[str, Cost]:
    """Run one model's commands."""
    text = MODELS[model]
    train, asked = _write("train", text, scale * TRAINING), _write("asked", text, scale * ASKED)
    validation, first = _write("validation", text, 8), f"first{scale}"
    command = f"model={model} data=files data.train={train} data.validation={validation} trainer.max_steps=1"
    command += "" if text.question_tokens else " data.pairs=true"
    costs = {"first start": cost(f"{command} run_dir={first}", f"{first}/curves.csv")}
    costs["second start"] = cost(f"{command} run_dir=second{scale}", f"second{scale}/curves.csv")
    costs["evaluate"] = cost(f"evaluate {first} --path {asked}")
    costs["predict a file"] = cost(f"predict {first} --input {asked}")
    if scale == 1:
        (one,) = replace(text, size=1).examples("one", Counter())
        typed = ["--question", one.question, "--passage", *(passage.text for passage in one.passages)]
        costs["predict one"] = cost(["-m", "qa_zoo", "predict", first, *typed])
    return costs


def main(*models: str) -> None:
    """Print a line for each model and size."""
    print(describe_machine())
    for model in models or MODELS:
        with scratch():
            for scale in (1, 10):
                costs = ", ".join(f"{name} {cost}" for name, cost in measure(model, scale).items())
                print(f"{model}, {scale * TRAINING:,} and {scale * ASKED:,} examples: {costs}", flush=True)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"by default all of {', '.join(MODELS)}")
    chosen = parser.parse_args().models
    if unknown := set(chosen) - set(MODELS):
        parser.error(f"{min(unknown)} is none of {', '.join(MODELS)}")
    main(*chosen)
