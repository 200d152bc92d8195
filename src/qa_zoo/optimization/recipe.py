"""The settings of an optimisation step."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from qa_zoo import options
from qa_zoo.errors import InputError
from qa_zoo.layers.hardware import Precision


@dataclass(frozen=True)
class Recipe:
    """How a reader is trained.

    Attributes:
        rule: The optimiser's class.
        rule_options: Its arguments, apart from the learning rate.
        lr: The learning rate at the start.
        lr_decay: Multiplies the learning rate after each epoch, from `lr_decay_after` on.
        lr_decay_after: The number of epochs at the full learning rate.
        averaging: The decay of the running average of weights that is validated and saved; 0 for none.
        clip: The largest norm that the whole gradient may have; 0 for no limit.
        precision: What training computes in. Evaluation is always float32, so scores do not depend on the machine.
        seed: Dropout is a function of this, the rank and the step.
    """

    rule: type[torch.optim.Optimizer] = torch.optim.Adam
    rule_options: dict[str, Any] = field(default_factory=dict)
    lr: PositiveFloat = 1e-3
    lr_decay: Annotated[float, Field(gt=0, le=1)] = 1.0
    lr_decay_after: PositiveInt = 1
    averaging: options.Probability = 0.0
    clip: NonNegativeFloat = 0.0
    precision: Precision = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        try:
            self.rule([torch.zeros(1)], **self.rule_options, lr=self.lr)  # type: ignore[call-arg]
        except (TypeError, ValueError) as error:
            raise InputError(f"The optimizer options cannot be used: {error}.") from error

    @classmethod
    def from_config(cls, node: options.Node, **others: Any) -> "Recipe":
        """Build from the `optimizer` group. Keys that are not ours go to the optimiser's class."""
        rule_options = options.without(node, "_target_", "lr", "lr_decay", "lr_decay_after", "averaging")
        ours = options.without(node, "_target_", *rule_options) | others
        rule = options.find_class(node, torch.optim.Optimizer)
        return options.call(cls, "optimizer", ours, rule, rule_options)

    def learning_rate(self, epoch: int) -> float:
        """Give the rate for an epoch, counting from 0."""
        return self.lr * self.lr_decay ** max(0, epoch + 1 - self.lr_decay_after)
