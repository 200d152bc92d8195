"""Time answering on the CPU: `python -m experiments.answering RUN`, with a Gated Attention run on LAMBADA.

Ours goes from a JSON Lines file of the run's validation questions to lines of JSON, as `predict --input` does once it
has started. The baseline is only the stock forward pass, on ready-made batches sorted by length, at the faster of
float32 and bfloat16.
"""

import json
import statistics
import tempfile
from pathlib import Path

import torch

import qa_zoo
from experiments.arguments import parser_for
from experiments.baseline import PlainBatch, PlainReader, packed
from experiments.machine import TRY_BFLOAT16, describe_machine
from experiments.timing import seconds
from qa_zoo.data.batches import Batches
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.sampler import evaluation_steps
from qa_zoo.data.sources.files import Files


def main(run: str) -> None:
    """Print the rates for a file, and the wait for one question."""
    model = qa_zoo.load(run, "cpu")
    reader, sizes = model.reader, model.description["model"]
    table = Corpus.from_config(model.description["data"]).table("validation", model.task)
    asked = [{"passage": e.context, "question": e.question} for e in map(table.example, range(len(table)))]

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "questions.jsonl")
        path.write_text("".join(json.dumps(row) + "\n" for row in asked))
        model.answer(**asked[0])
        ours = seconds(lambda: [json.dumps(p.to_json()) for p in model.predict(Files(str(path)).questions())])

    prepared = Batches(table, model.task, reader.indexing)
    batches = [PlainBatch.of(prepared[step][0].inputs, trim=True) for step in evaluation_steps(table.lengths)]
    plain = PlainReader(*reader.embedder.table.shape, sizes["hidden"], sizes["hops"], packed).eval()
    stock = []
    for reduced in (False, *[True] * TRY_BFLOAT16):
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=reduced):
            stock.append(seconds(lambda: [plain(batch) for batch in batches]))

    waits = [1e3 * seconds(lambda row=row: model.answer(**row)) for row in asked[:300]]
    print(describe_machine())
    print(
        f"a file of {len(asked):,}: ours {ours:.2f} s, stock forward pass {min(stock):.2f} s, {min(stock) / ours:.1f}x"
    )
    median, slow = statistics.median(waits), statistics.quantiles(waits, n=100)[98]
    print(f"one question: median {median:.1f} ms, 99th percentile {slow:.1f} ms")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("run", metavar="RUN")
    main(parser.parse_args().run)
