"""Time batched beam search against one hypothesis at a time: `python -m experiments.decoding [OVERRIDE...]`."""

from typing import NamedTuple

import numpy as np
import torch

from experiments.arguments import parser_for
from experiments.generated import WORDS, RandomText
from experiments.machine import ON_GPU, describe_machine
from experiments.timing import seconds
from qa_zoo.config.compose import compose
from qa_zoo.data.batches import Batches, Part
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.text.vocabulary import BEGIN_ID, END_ID, Vocabulary
from qa_zoo.layers.backend import set_backend
from qa_zoo.layers.decoding import DecoderSession, State, beam_search
from qa_zoo.layers.hardware import reuse_freed_memory
from qa_zoo.runs.model import build_reader

_BEAM, _STEPS = 4, 20


class Hypothesis(NamedTuple):
    """A phrase's labels, its log-probability, and the decoder's state before it reads the last of them."""

    labels: list[int]
    total: float
    state: State

    @property
    def mean(self) -> float:
        """The score by which See et al. order hypotheses."""
        return self.total / (len(self.labels) + 1)


@torch.no_grad()
def naive_search(session: DecoderSession, beam: int, longest: int, shortest: int = 0) -> Hypothesis:
    """Search for a single source as See et al. describe it, one hypothesis at a time."""
    alive, ended = [Hypothesis([], 0.0, session.start)], []
    for step in range(longest):
        extensions = []
        for labels, total, state in alive:
            last = torch.tensor([[labels[-1:] or [BEGIN_ID]]], device=session.table.device)
            after, choices = session.step(state, session.phrases(last).words[..., 0])
            gains, best = (part.tolist() for part in choices[0, 0].topk(2 * beam))
            extensions += [Hypothesis([*labels, b], total + gain, after) for gain, b in zip(gains, best, strict=True)]
        alive = []
        for extension in sorted(extensions, key=lambda hypothesis: -hypothesis.mean):
            if extension.labels[-1] != END_ID:
                alive.append(extension)
            elif step >= shortest:
                ended.append(extension)
            if beam in (len(alive), len(ended)):
                break
        if len(ended) == beam:
            break
    return max(ended or alive, key=lambda hypothesis: hypothesis.mean)


@torch.no_grad()
def main(*overrides: str) -> None:
    """Time both searches from the same encoded batch, for a fixed number of steps."""
    reuse_freed_memory()
    config = compose(["experiment=see2017", "model.coverage_from=0", *overrides])
    device, size = torch.device("cuda" if ON_GPU else "cpu"), config["data"]["batch_size"]
    words = [f"w{number}" for number in range(WORDS)]
    torch.manual_seed(0)
    reader = build_reader(config, Vocabulary().extended(words, config["embedding"]["vocabulary_size"])).to(device)
    text = RandomText(size=size, passage_tokens=reader.task.max_passage, fill=1)
    (batch,) = Batches(Corpus(text).table("train", reader.task), reader.task, reader.indexing)[[Part(np.arange(size))]]

    session = reader.eval()(batch.to(device).inputs)
    beam_search(session, _BEAM, 2)
    batched = seconds(lambda: beam_search(session, _BEAM, _STEPS, _STEPS))
    alone = [session.select(row[None]) for row in torch.arange(size, device=device)]
    set_backend(reader, "stock")
    naive = seconds(lambda: [naive_search(one, _BEAM, _STEPS, _STEPS) for one in alone])
    print(describe_machine())
    print(f"beam {_BEAM}, {_STEPS} steps: batched {batched:.2f} s, one at a time {naive:.2f} s, {naive / batched:.1f}x")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("overrides", nargs="*", metavar="OVERRIDE", help="such as model.hidden=128")
    main(*parser.parse_args().overrides)
