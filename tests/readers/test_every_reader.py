"""The checks that every model config must pass."""

import pytest
import torch
from torch.utils._pytree import tree_map_only

import qa_zoo
from qa_zoo.config.compose import choices, compose
from qa_zoo.data.evidence import Shading
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.kernels.cuda_graphs import GraphedLoss
from qa_zoo.layers.backend import set_backend
from qa_zoo.layers.recurrence import Encoded, Recurrence
from qa_zoo.runs.model import build_reader, is_trainable, load_reader, reader_class
from tests.helpers import batch_of, reader_for
from tests.pretend_cuda.graphs import replay_on_the_cpu
from tests.readers.families import ALL, family_of

DEFAULTS = [f"model={name}" for name in choices("model")]
EVERY = [*DEFAULTS, *(variant for family in ALL for variant in family.VARIANTS)]
CONFIGS = {variant: compose(variant.split()) for variant in EVERY}
TRAINABLE = [variant for variant in EVERY if is_trainable(CONFIGS[variant])]
REPLAYED = [v for v in TRAINABLE if reader_class(CONFIGS[v]).embeds and "embedding=transformer" not in v]


@pytest.fixture
def family(variant):
    return family_of(CONFIGS[variant]["model"]["name"])


@pytest.fixture
def overrides(variant, family, tiny_transformers):
    given = variant.split() + [f"embedding.name={tiny_transformers / 'encoder'}"] * ("embedding=transformer" in variant)
    return family.completed(given, tiny_transformers)


@pytest.fixture
def examples(family, overrides):
    return family.examples(overrides)


def over(variants):
    return pytest.mark.parametrize("variant", variants)


@torch.no_grad()
def answers(reader, examples):
    predictions = [item.prediction for item in reader.answer([batch_of(reader, examples)])]
    return [(p.ranking or {p.answer: p.probability}, p.relevance or (), p.facts) for p in predictions]


@over(EVERY)
def test_the_same_answer_alone_and_in_a_padded_batch(overrides, examples):
    reader = reader_for(examples[:3], *overrides)
    alone = [answers(reader, [one])[0] for one in examples]
    close = [
        (pytest.approx(ranking, abs=1e-5), pytest.approx(scores, abs=1e-5), facts) for ranking, scores, facts in alone
    ]
    assert answers(reader, examples) == close


@pytest.mark.slow
@over(EVERY)
def test_the_same_answer_after_saving_and_loading(overrides, examples, tmp_path):
    reader = reader_for(examples[:3], *overrides)
    qa_zoo.save(reader, tmp_path / "model")
    assert answers(load_reader(tmp_path / "model"), examples) == answers(reader, examples)


@over([variant for variant in DEFAULTS if variant in TRAINABLE])
@torch.no_grad()
def test_it_shows_evidence_that_fits_each_example(overrides, examples):
    reader = reader_for(examples, *overrides)
    for example, shown in zip(examples, reader.evidence(batch_of(reader, examples)), strict=True):
        assert shown
        for _, stretches, text in (evidence for evidence in shown if isinstance(evidence, Shading)):
            assert all(0 <= s <= e <= len(text or example.context) and 0 <= w <= 1.001 for s, e, w in stretches)


@over(TRAINABLE)
def test_every_parameter_gets_the_same_gradient_on_both_back_ends(overrides, examples):
    reader = reader_for(examples, *overrides)
    batch, learned = batch_of(reader, examples).inputs, {n: p for n, p in reader.named_parameters() if p.requires_grad}
    with torch.no_grad():  # What starts at zero would hide the gradients behind it.
        for parameter in learned.values():
            parameter += 0.01 * torch.randn_like(parameter)
    tuned = torch.autograd.grad(reader.loss(batch), list(learned.values()))
    set_backend(reader, "stock")
    stock = torch.autograd.grad(reader.loss(batch), list(learned.values()))
    torch.testing.assert_close(tuned, stock, rtol=1e-3, atol=1e-5)
    assert [name for name, gradient in zip(learned, tuned, strict=True) if not gradient.any()] == []


@pytest.mark.slow
@over(REPLAYED)
def test_the_passes_that_a_graph_captures_give_the_plain_gradients(overrides, examples, monkeypatch):
    replay_on_the_cpu(monkeypatch)
    reader = reader_for(examples, *overrides)
    batch = batch_of(reader, examples).inputs
    _, gradients = GraphedLoss(reader)(batch)
    reader.loss(batch).backward()
    assert gradients.keys() == {parameter for parameter in reader.parameters() if parameter.grad is not None}
    torch.testing.assert_close(list(gradients.values()), [parameter.grad for parameter in gradients])


@pytest.mark.slow
@over(REPLAYED)
def test_the_loss_never_reads_a_value_on_the_host(overrides, examples, monkeypatch):
    """It could not be replayed as a CUDA graph if it did. The meta device has no values to read."""

    def scanned(self, inputs, lengths):
        states = inputs[..., :1].expand(-1, -1, self.width)
        return Encoded(states, lengths, *[states[:, 0]] * (len(Encoded._fields) - 2))

    reader = reader_for(examples, *overrides)
    batch = tree_map_only(torch.Tensor, lambda tensor: tensor.to("meta"), batch_of(reader, examples).inputs)
    monkeypatch.setattr(Recurrence, "forward", scanned)
    reader.to("meta").train().loss(batch).backward()
    assert any(parameter.grad is not None and parameter.grad.is_meta for parameter in reader.parameters())


@pytest.mark.slow
@over([variant for variant in TRAINABLE if variant in DEFAULTS or "embedding=" in variant])
def test_it_learns_and_its_checkpoint_holds_only_plain_values(family, overrides):
    lesson, (metric, least) = family.lesson(overrides)
    run = qa_zoo.train(*overrides, *lesson, "trainer=cpu", "run_dir=run", "score_test=false")
    assert run.metrics()["validation"][metric] > least
    assert torch.load(run.checkpoint, weights_only=True)["global_step"] == run.metrics()["train"]["steps"] > 0


@pytest.mark.parametrize("name", choices("experiment"))
def test_every_recipe_builds(name, tiny_transformers):
    family = family_of(model := compose([f"experiment={name}"])["model"]["name"])
    examples = family.examples([f"model={model}"])
    reader = build_reader(compose([f"experiment={name}", *getattr(family, "for_recipes", list)()]), Vocabulary())
    assert reader.loss(batch_of(reader, examples).inputs).isfinite()
