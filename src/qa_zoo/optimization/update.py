"""From gradients to new weights: clipping, the optimiser's rule and weight averaging."""

import inspect
from collections.abc import Callable, Hashable, Iterable
from itertools import zip_longest
from typing import Any

import torch
from torch import Tensor, nn

from qa_zoo.optimization.recipe import Recipe
from qa_zoo.optimization.replay import Replay


class Update(torch.optim.Optimizer):
    """Wraps the recipe's optimiser. Lightning counts calls of `step`, whether or not they replay a graph.

    Attributes:
        replay: Whether graphs write the gradients, which must then keep their addresses.
        replayed: Whether the update is a graph too, which the optimiser's class must allow.
        gradient_norm: The last step's, before clipping.
        stage: The kind of step that is under way. Weights that its loss does not reach get no gradient, not even a
            zero, so the optimiser leaves them and their state alone.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], recipe: Recipe, *, replay: bool = False) -> None:
        self.weights: list[Tensor] = [parameter for parameter in parameters if parameter.requires_grad]
        super().__init__(self.weights, {})
        device, accepted = self.weights[0].device, inspect.signature(recipe.rule).parameters
        self.recipe, self.replay = recipe, replay
        self.replayed = replay and {"fused", "capturable"} <= accepted.keys()

        settings: dict[str, Any] = {"lr": recipe.lr}
        if "fused" in accepted and device.type in ("cpu", "cuda"):
            settings["fused"] = True
        if self.replayed:
            settings |= {"lr": torch.tensor(recipe.lr, device=device), "capturable": True}
        self.rule = recipe.rule(self.weights, **settings | recipe.rule_options)
        self._apply: Callable[[], Tensor] = (
            Replay(self._descend, lambda: self.stage) if self.replayed else self._descend
        )

        self.average = [weight.detach().clone() for weight in self.weights] if recipe.averaging else []
        self.steps = 0
        self.gradient_norm = torch.zeros(())
        self.stage: Hashable = None
        self._gradients: dict[Hashable, list[Tensor | None]] = {}

    def enter(self, stage: Hashable) -> None:
        """Begin a step. Graphs keep their gradients between steps, so each stage has its own."""
        if self.replay and stage != self.stage:
            self._gradients[self.stage] = [weight.grad for weight in self.weights]
            for weight, gradient in zip_longest(self.weights, self._gradients.get(stage, ())):
                weight.grad = gradient
        self.stage = stage

    def set_learning_rate(self, rate: float) -> None:
        """Set the rate of the steps to come."""
        for group in self.rule.param_groups:
            group["lr"] = group["lr"].fill_(rate) if self.replayed else rate

    def step(self, closure: Callable[[], Any] | None = None) -> None:  # type: ignore[override]
        """Spend the accumulated gradients, and clear them."""
        if closure is not None:
            closure()
        with torch.no_grad():
            self.gradient_norm = self._apply()
            self.steps += 1
            if self.average:  # Early on the average forgets faster, or it would cling to the initial weights.
                decay = min(self.recipe.averaging, self.steps / (self.steps + 9))
                torch._foreach_lerp_(self.average, self.weights, 1 - decay)

    def _descend(self) -> Tensor:
        norm = nn.utils.get_total_norm([w.grad for w in self.weights if w.grad is not None], foreach=True)
        if self.recipe.clip:
            nn.utils.clip_grads_with_norm_(self.weights, self.recipe.clip, norm, foreach=True)
        self.rule.step()
        self.rule.zero_grad(set_to_none=not self.replay)
        return norm

    @torch.no_grad()
    def swap_average(self) -> None:
        """Exchange the weights and their average, in place. A second call undoes the first."""
        for weight, average in zip(self.weights, self.average, strict=False):
            held = weight.clone()
            weight.copy_(average)
            average.copy_(held)

    def state_dict(self) -> dict[str, Any]:
        """Give what was learned, without the settings, which belong to the machine."""
        return {"rule": self.rule.state_dict()["state"], "average": self.average, "steps": self.steps}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rule.load_state_dict(self.rule.state_dict() | {"state": state_dict["rule"]})
        for average, stored in zip(self.average, state_dict["average"], strict=True):
            average.copy_(stored)
        self.steps = state_dict["steps"]
