"""Time whole commands, and take their peak memory: `python -m experiments.commands`. It needs LAMBADA and Linux."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter, sleep

from qa_zoo.runs.folder import Run

_NEWS_SIZES = (8_800, 88_000)  # a hundredth and a tenth of the Daily Mail's questions
_SHORT_RUN = "model=gated_attention data=lambada trainer.max_steps=1"
_PREPARE = """
import sys
from qa_zoo.data.cache import prepare
from qa_zoo.data.sources.news_cloze import DailyMailCloze
from qa_zoo.tasks.cloze import ClozeTask
prepare(DailyMailCloze(sys.argv[1]), "train", ClozeTask())
"""


def measure(label: str, arguments: str | list[str], until: str | None = None) -> None:
    """Run `python -m qa_zoo` or, given a list, just `python`, to its end or until it has written the file `until`."""
    start = perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = ["-m", "qa_zoo", *arguments.split()] if isinstance(arguments, str) else arguments
    pid = subprocess.Popen([sys.executable, *command], **quiet).pid
    while until and not Path(until).exists():
        if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            break
        sleep(0.02)
    seconds = perf_counter() - start
    _, status, usage = os.wait4(pid, 0)
    seconds = seconds if until else perf_counter() - start
    code = os.waitstatus_to_exitcode(status)
    print(f"{label:48}{seconds:7.1f} s{usage.ru_maxrss / 1e6:7.2f} GB   exit status {code}", flush=True)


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
    os.environ["QA_ZOO_DATA"] = str(Path(os.environ["QA_ZOO_DATA"]).absolute())
    os.environ["QA_ZOO_CACHE"] = "cache"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure("--help", "--help")
        measure("list", "list")
        measure("a mistyped model", "model=gated_atention")
        measure("LAMBADA, first run: preparation and one step", f"{_SHORT_RUN} run_dir=first", "first/curves.csv")
        measure("LAMBADA, second run: one step", f"{_SHORT_RUN} run_dir=second", "second/curves.csv")

        for number in range(100):
            run = Run(
                shutil.copytree("first", Path(f"sweep/{number}"), ignore=shutil.ignore_patterns("model", "checkpoints"))
            )
            config = run.config()
            run.write_config(config | {"seed": number % 5, "optimizer": config["optimizer"] | {"lr": number // 5}})
        measure("compare, 100 runs", "compare sweep")

        for count in _NEWS_SIZES:
            write_news(Path(f"news{count}/training"), count)
            measure(f"preparing {count:,} generated news questions", ["-c", _PREPARE, f"news{count}"])


if __name__ == "__main__":
    main()
