"""Soft layer-specific multi-task summarisation, by Guo et al. 2018, https://arxiv.org/abs/1805.11004.

Summarisation, question generation and entailment generation each have a whole two-layer pointer-generator, and take
turns at training steps. Soft parameter sharing ties the high-level layers: a step on task A, whose partner is B, has

    loss = loss_A + (gamma / 2) Σ ||θ_A - θ_B||²        over the tied matrices, with θ_B held constant

We found no code for summarisation, so this is our reconstruction, from the paper and from the authors' code for
sentence simplification.

Departures: those of `pointer_generator`; and the penalty is squared, as in that code.
"""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from operator import attrgetter
from typing import Any, Literal, cast

import torch
from jaxtyping import Float
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from qa_zoo.data.mixing import Cycle
from qa_zoo.data.multitask import MultitaskBatch
from qa_zoo.errors import InputError
from qa_zoo.layers.decoding import DecoderSession
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.transfer import transfer_weights
from qa_zoo.readers.generative.pointer_generator import PointerGenerator, Stage
from qa_zoo.tasks.generative.base import GenerationBatch

Layer = Literal["embedding", "encoder_1", "encoder_2", "attention", "decoder_1", "decoder_2", "output"]

_MODULES: dict[Layer, tuple[str, ...]] = {
    "embedding": ("embedder.",),
    "encoder_1": ("encoders.0.",),
    "encoder_2": ("encoders.1.",),
    "attention": tuple(f"decoder.{name}." for name in ("merge", "keys", "query", "energy", "project")),
    "decoder_1": ("decoder.cells.0.",),
    "decoder_2": ("decoder.cells.1.",),
    "output": ("decoder.output.",),
}


class MultitaskSummarizer(PointerGenerator):
    """Is the first task's network, and holds the others. A step trains one of them, and only the first has coverage.

    Args:
        embedder: Each task starts from a copy of it.
        skills: The tasks' names.
        mixing: How many steps each takes in turn, such as `4:3:3`. One that takes none gets no network.
        sharing: `soft` penalises the distance between tied weights, and `hard` makes them the same parameters.
        gamma: The strength of soft parameter sharing.
        tied: The layers whose matrices are tied. Biases never are.
        skill: The task whose network answers, if not the first. `min_length` holds only for the first.
        **network: See `PointerGenerator`.
    """

    adjustable = (*PointerGenerator.adjustable, "model.skill")

    def __init__(
        self,
        embedder: Embedder,
        skills: Sequence[str],
        mixing: str | int,
        sharing: Literal["soft", "hard", "none"],
        gamma: NonNegativeFloat,
        tied: Sequence[Layer],
        skill: str | None = None,
        **network: Any,
    ) -> None:
        super().__init__(embedder, **network)
        self.cycle = Cycle.of(skills, str(mixing))
        first, *others = self.cycle.shares
        self.skill, self.gamma = skill or first, gamma if sharing == "soft" else 0.0
        if self.skill not in self.cycle.shares:
            raise InputError(f"This model has no skill named '{skill}'. Choose from: {', '.join(self.cycle.shares)}.")
        if self.skill != first:
            self.min_length = 0
        self.tied = [name for layer in dict.fromkeys(tied) for name in self._matrices(layer)]

        network["coverage_from"] = None
        self.auxiliaries = nn.ModuleDict({name: PointerGenerator(deepcopy(embedder), **network) for name in others})
        for other in self.auxiliaries.values() if sharing == "hard" else ():
            for name in self.tied:
                owner, _, own_name = name.rpartition(".")
                setattr(other.get_submodule(owner), own_name, self.get_parameter(name))
        self.stage = self.stage_at(0)

    def _matrices(self, layer: Layer) -> list[str]:
        found = [name for name, p in self.named_parameters() if name.startswith(_MODULES[layer]) and p.ndim > 1]
        if not found:
            raise InputError(f"model.tied names {layer}, which needs model.layers=2.")
        return found

    def network(self, skill: str) -> PointerGenerator:
        """Find a task's network."""
        return cast(PointerGenerator, self.auxiliaries[skill]) if skill in self.auxiliaries else self

    def warm_start(self, parents: Mapping[str, nn.Module]) -> None:
        """Give some tasks the weights of single-task networks. Shared weights end as the first task's."""
        if idle := parents.keys() - self.cycle.shares.keys():
            raise InputError(f"warm_start.{min(idle)} names a run, but model.mixing gives that task no steps.")
        for skill in reversed([skill for skill in self.cycle.shares if skill in parents]):
            parent = parents[skill]
            if type(parent) is not PointerGenerator or _sizes(parent) != _sizes(self):
                raise InputError(
                    f"warm_start.{skill} is not a pointer_generator of this model's sizes. "
                    "Keep model.hidden, model.layers and the embedding's width and parts the same."
                )
            vocabularies = self.indexing.vocabulary, parent.indexing.vocabulary
            transfer_weights(self.network(skill), parent, *vocabularies, partial=True)

    def stage_at(self, step: int) -> Stage:
        """An auxiliary task's partner is the first task, whose own partner is each of the others in turn."""
        (skill, taken), (first, *others) = self.cycle.turn(step), self.cycle.shares
        partner = others[taken % len(others)] if skill == first and others else first
        return super().stage_at(step)._replace(skill=skill, partner=partner)

    def on_train_batch_start(self, batches: Any, batch_idx: int) -> None:
        """Take the task from the batch: a Trainer that skips batches gets out of step with the cycle."""
        super().on_train_batch_start(batches, batch_idx)
        if batches and isinstance(batches[0], MultitaskBatch):
            self.stage = self.stage_at(batches[0].step)._replace(covering=self.stage.covering)

    def forward(self, batch: GenerationBatch) -> DecoderSession:
        return PointerGenerator.forward(self if self.training else self.network(self.skill), batch)

    def loss(self, batch: GenerationBatch) -> Float[Tensor, ""]:
        """Add gamma / 2 times the squared distance to the partner's weights, which are constants."""
        loss = PointerGenerator.loss(self.network(self.stage.skill), batch)
        return loss + self.gamma / 2 * self.distance(self.stage.skill, self.stage.partner) if self.gamma else loss

    def distance(self, skill: str, partner: str) -> Float[Tensor, ""]:
        """Sum the squared differences between two tasks' tied weights. Only those of `skill` get a gradient."""
        own, other = self.network(skill), self.network(partner)
        squares = [(weight(own) - weight(other).detach()).square().sum() for weight in map(attrgetter, self.tied)]
        return torch.stack([self.decoder.cover.new_zeros(()), *squares]).sum()


def _sizes(network: PointerGenerator) -> list[object]:
    embedder = network.embedder
    parts = [list(embedder.parts), embedder.indexing.vocabulary.fixed]
    return [network.decoder.output.in_features, len(network.encoders), embedder.width, *parts]
