"""Score `ask` on a folder that holds every second article of a SQuAD split.

    python -m experiments.documents [RUN] [--split validation] [--questions 300] [--seed 0]

It asks questions on those articles, which should be answered, and as many on the others, which should not.
"""

import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean
from time import perf_counter

import qa_zoo
from experiments.arguments import parser_for
from qa_zoo.config.compose import compose
from qa_zoo.config.hub import DEFAULT_READER
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.example import Example
from qa_zoo.metrics.squad import Squad


def write_articles(split: str, folder: Path) -> tuple[list[Example], list[Example]]:
    """Write the files, and give the questions on them and the other questions."""
    articles = defaultdict(list)
    for example in Corpus.from_config(compose(["data=squad"])["data"]).examples(split, Counter()):
        articles[example.passages[0].title].append(example)
    titles = sorted(articles)
    for title in titles[::2]:
        paragraphs = dict.fromkeys(example.context for example in articles[title])
        (folder / f"{title.replace('/', ' ')}.txt").write_text("\n\n".join(paragraphs), encoding="utf-8")
    inside, outside = ([example for title in titles[start::2] for example in articles[title]] for start in (0, 1))
    return inside, outside


def main() -> None:
    """Print the scores."""
    parser = parser_for(__doc__)
    parser.add_argument("run", nargs="?", default=DEFAULT_READER)
    parser.add_argument("--split", default="validation")
    parser.add_argument("--questions", type=int, default=300, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        kinds = write_articles(arguments.split, Path(folder))
        library = qa_zoo.library(arguments.run, folder)
    inside, outside = (random.Random(arguments.seed).sample(kind, arguments.questions) for kind in kinds)
    start = perf_counter()
    predictions = [library.ask(example.question).prediction for example in inside]
    f1 = mean(Squad().judge(*pair)[0] for pair in zip(predictions, inside, strict=True))
    answers = [prediction.answer for prediction in predictions]
    print(f"On the documents: F1 {100 * f1:.1f}, and no answer to {answers.count('') / len(answers):.1%}", flush=True)
    print(f"On other articles: no answer to {mean(not library.ask(e.question).answer for e in outside):.1%}")
    print(f"{(perf_counter() - start) / (2 * arguments.questions):.2f} s a question")


if __name__ == "__main__":
    main()
