"""Prepare generated HotpotQA of the real size, and report the memory and disk that takes. It needs Linux.

python -m experiments.hotpot_size [QUESTIONS]
"""

import json
import random
from pathlib import Path

from experiments.arguments import parser_for
from experiments.processes import cost, scratch

_PREPARE = """
from qa_zoo.data.cache.preparation import prepare
from qa_zoo.data.sources.hotpotqa import HotpotQA
from qa_zoo.tasks.multi_hop.supporting_facts import MultiHopTask
prepare(HotpotQA("."), "train", MultiHopTask()).ranked_words()
"""


def write_questions(path: Path, count: int) -> None:
    """Write ten paragraphs of four sentences each: 1,200 tokens and 5,900 characters, a little more than is usual."""
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghiklmnoprstu", k=2 + min(len(str(rank)), 5))) for rank in range(300_000)]
    weights = [1 / (rank + 3) for rank in range(len(words))]
    text = chance.choices(words, weights, k=29 * 200_000)
    sentences = [f" {' '.join(text[start : start + 29])}." for start in range(0, len(text), 29)]
    with path.open("w") as stream:
        for number in range(count):
            context = [[" ".join(chance.choices(words, k=2)), chance.choices(sentences, k=4)] for _ in range(10)]
            record = {"_id": str(number), "question": chance.choice(sentences)[:90], "context": context}
            record |= {"answer": context[3][1][0].split()[5], "supporting_facts": [[context[3][0], 0]]}
            stream.write(("," if number else "[") + json.dumps(record))
        stream.write("]")


def main(count: int) -> None:
    """Print the time, the peak memory and the size of the cache."""
    with scratch():
        write_questions(release := Path("hotpot_train_v1.1.json"), count)
        print(cost(["-c", _PREPARE]), f"preparing {count:,} generated HotpotQA questions")
        cached = sum(path.stat().st_size for path in Path("cache").rglob("*.*"))
        print(f"{release.stat().st_size / 1e9:.2f} GB of JSON became {cached / 1e9:.2f} GB of arrays")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("questions", nargs="?", type=int, default=90_447, metavar="QUESTIONS")
    main(parser.parse_args().questions)
