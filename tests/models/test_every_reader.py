"""The checks that every model config must pass."""

from itertools import product

import pytest
import torch
from torch.utils._pytree import tree_map_only

import qa_zoo
from qa_zoo.config.groups import choices, compose
from qa_zoo.data.seen import Seen
from qa_zoo.data.vocabulary import Vocabulary
from qa_zoo.layers.backend import set_backend
from qa_zoo.layers.recurrence import Encoded, Recurrence
from qa_zoo.runs.model import build_reader, is_trainable, load_reader, save_outline, save_weights
from qa_zoo.training.start import describe
from tests.helpers import batch_of, example, reader_for, stories, write_rows

VARIANTS = [
    "model=attention_sum model.features=false",
    "model=gated_attention model.gate=sum model.question_match=true model.features=false",
    "model=gated_attention model.gate=concatenation model.hops=2 embedding.characters=true",
    "model=gated_attention model.hops=1",
    "model=stanford model.output=table",
    "model=stanford model.output=embedding model.features=false",
    "model=heuristic model.rule=random",
]
EVERY = [*(f"model={name}" for name in choices("model")), *VARIANTS]
TRAINABLE = [variant for variant in EVERY if is_trainable(compose(variant.split()))]
EXAMPLES = [*stories(6), example("Li sold the old map to Bo. " * 9, "Who sold it?", "Li", ["Bo", "the old map", "Li"])]


@pytest.fixture
def overrides(request, tiny_transformers):
    given = request.param.split()
    if "model=language_model" in given:
        given.append(f"model.pretrained={tiny_transformers / 'causal'}")
    if "embedding=transformer" in given:
        given.append(f"embedding.name={tiny_transformers / 'encoder'}")
    return given


def over(variants):
    with_transformer = [f"{variant} embedding=transformer" for variant in TRAINABLE if " " not in variant]
    return pytest.mark.parametrize("overrides", [*variants, *with_transformer], indirect=True)


@torch.no_grad()
def rankings(reader, examples):
    return [item.prediction.ranking for item in reader.answer([batch_of(reader, examples)])]


def assert_alike(left, right):
    assert left == [pytest.approx(ranking, abs=1e-5) for ranking in right]


@over(EVERY)
def test_the_same_answer_alone_and_in_a_padded_batch(overrides):
    reader = reader_for(EXAMPLES[:3], *overrides)
    assert_alike(rankings(reader, EXAMPLES), [rankings(reader, [one])[0] for one in EXAMPLES])


@over(EVERY)
def test_the_same_answer_after_saving_and_loading(overrides, tmp_path):
    reader = reader_for(EXAMPLES[:3], *overrides)
    save_outline(tmp_path, reader, describe(compose(overrides)), Seen())
    save_weights(tmp_path, reader)
    assert rankings(load_reader(tmp_path), EXAMPLES) == rankings(reader, EXAMPLES)


@over(TRAINABLE)
def test_every_parameter_gets_the_same_gradient_on_both_back_ends(overrides):
    reader = reader_for(EXAMPLES, *overrides)
    batch = batch_of(reader, EXAMPLES).inputs
    tuned = torch.autograd.grad(reader.loss(batch), list(reader.parameters()))
    set_backend(reader, "stock")
    torch.testing.assert_close(tuned, torch.autograd.grad(reader.loss(batch), list(reader.parameters())))
    assert [
        name for (name, _), gradient in zip(reader.named_parameters(), tuned, strict=True) if not gradient.any()
    ] == []


@pytest.mark.parametrize("variant", TRAINABLE)
def test_the_loss_never_reads_a_value_on_the_host(variant, monkeypatch):
    """It could not be replayed as a CUDA graph if it did. The meta device has no values to read."""
    reader = reader_for(EXAMPLES, *variant.split())
    batch = tree_map_only(torch.Tensor, lambda tensor: tensor.to("meta"), batch_of(reader, EXAMPLES).inputs)
    monkeypatch.setattr(
        Recurrence, "forward", lambda self, x, lengths: Encoded(x[..., :1].expand(-1, -1, self.width), lengths)
    )
    reader.to("meta").train().loss(batch).backward()
    assert reader.embedder.table.grad.is_meta


@over(TRAINABLE)
def test_it_learns_and_its_checkpoint_holds_only_plain_values(overrides):
    people, places = ["Al", "Bo", "Cy", "Di", "Ed", "Flo"], ["shed", "barn", "pond", "loft"]
    rows = [
        {"passage": f"{who} took the {what} to the {where}.", "question": question, "answer": answer}
        for who, where, what in product(people, places, ["fig", "key", "map", "cup"])
        for question, answer in (("Who?", who), ("Where?", where), ("What?", what))
    ]
    data = ["data=files", f"data.train={write_rows('easy.jsonl', rows)}", "trainer=cpu", "run_dir=run"]
    run = qa_zoo.train(*overrides, *data, "model.hidden=32", "optimizer.lr=0.01", "trainer.max_steps=60")
    assert run.metrics()["test"]["accuracy"] > 90
    assert torch.load(run.checkpoint, weights_only=True)["global_step"] == 60


@pytest.mark.parametrize("name", choices("experiment"))
def test_every_recipe_builds(name):
    config = compose([f"experiment={name}"])
    reader = build_reader(config, Vocabulary())
    assert reader.loss(batch_of(reader, EXAMPLES).inputs).isfinite()
