"""Time start-up and preparation at the benchmarks' sizes: `python -m experiments.preparation`. It needs LAMBADA."""

import random
import shutil
from pathlib import Path

from experiments.arguments import parser_for
from experiments.processes import cost, scratch
from qa_zoo.runs.folder import Run

_NEWS_SIZES = (8_800, 88_000)  # a hundredth and a tenth of the Daily Mail's questions
_SHORT_RUN = "model=gated_attention data=lambada trainer.max_steps=1"
_PREPARE = """
import sys
from qa_zoo.data.cache.preparation import prepare
from qa_zoo.data.sources.news_cloze import DailyMailCloze
from qa_zoo.tasks.cloze.pointer import ClozeTask
prepare(DailyMailCloze(sys.argv[1]), "train", ClozeTask())
"""


def write_news(folder: Path, count: int) -> None:
    """Generate `.question` files of 800 tokens."""
    chance, words = random.Random(0), [f"w{n}" for n in range(50_000)] + [f"@entity{n}" for n in range(30)] * 100
    sentences = [" ".join(chance.choices(words, k=19)) + " ." for _ in range(5000)]
    folder.mkdir(parents=True)
    for number in range(count):
        story = " ".join(chance.choices(sentences, k=40))
        text = f"http://example.org\n\n{story} @entity1\n\n{chance.choice(sentences)} @placeholder\n\n@entity1\n"
        (folder / f"{number:040x}.question").write_text(text)


def main() -> None:
    """Print a line for each command, starting from an empty cache."""
    with scratch():
        print(cost("--help"), "--help")
        print(cost("list"), "list")
        print(cost("model=gated_atention", status=1), "a mistyped model")
        print(cost(f"{_SHORT_RUN} run_dir=first", "first/curves.csv"), "LAMBADA, first run: preparation and one step")
        print(cost(f"{_SHORT_RUN} run_dir=second", "second/curves.csv"), "LAMBADA, second run: one step")

        weights = shutil.ignore_patterns("model", "checkpoints")
        for number in range(100):
            run = Run(shutil.copytree("first", Path(f"sweep/{number}"), ignore=weights))
            config = run.config()
            run.write_config(config | {"seed": number % 5, "optimizer": config["optimizer"] | {"lr": number // 5}})
        print(cost("compare sweep"), "compare, 100 runs")

        for count in _NEWS_SIZES:
            write_news(Path(f"news{count}/training"), count)
            print(cost(["-c", _PREPARE, f"news{count}"]), f"preparing {count:,} generated news questions")


if __name__ == "__main__":
    parser_for(__doc__).parse_args()
    main()
