"""Learning-rate schedules with a linear warm-up.

Each is a function of the step alone. PyTorch's own store their horizon in a checkpoint, so a run that was resumed with
more steps would go on with the old one.
"""

import math
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler


class ConstantRate(LRScheduler):
    """Keeps the rate that the warm-up reaches. Subclasses decay it.

    Args:
        optimizer: Its rate is the peak.
        total_steps: The length of training. If that is infinite, schedules that need it stay constant.
        warmup_steps: How long the rate takes to rise; below 1, as a share of `total_steps`.
    """

    def __init__(self, optimizer: Optimizer, total_steps: float, warmup_steps: float = 0) -> None:
        self.total_steps, self.warmup_steps = total_steps, warmup_steps
        if warmup_steps < 1:
            self.warmup_steps = math.ceil(warmup_steps * total_steps) if math.isfinite(total_steps) else 0
        super().__init__(optimizer)

    def decay(self, step: int) -> float:
        """Give the share of the peak rate that is left at a step, counted from 0."""
        return 1.0

    def progress(self, step: int) -> float:
        """Say how much of the training after the warm-up is over, from 0 to 1."""
        return min(1.0, max(0, step - self.warmup_steps) / max(1, self.total_steps - self.warmup_steps))

    def get_lr(self) -> list[Any]:
        step = self.last_epoch  # PyTorch's name for the number of calls of `step`
        warmup = min(1.0, (step + 1) / self.warmup_steps) if self.warmup_steps else 1.0
        return [peak * warmup * self.decay(step) for peak in self.base_lrs]

    def state_dict(self) -> dict[str, Any]:
        return {"last_epoch": self.last_epoch, "base_lrs": self.base_lrs}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.last_epoch, self.base_lrs = state_dict["last_epoch"], state_dict["base_lrs"]
        self._last_lr = self.get_lr()
        for group, rate in zip(self.optimizer.param_groups, self._last_lr, strict=True):
            group["lr"] = rate


class LinearDecay(ConstantRate):
    """Falls in a straight line, to reach zero as training ends."""

    def decay(self, step: int) -> float:
        return 1 - self.progress(step)


class CosineDecay(ConstantRate):
    """Falls along half a cosine, to reach zero as training ends."""

    def decay(self, step: int) -> float:
        return (1 + math.cos(math.pi * self.progress(step))) / 2


class EpochDecay(ConstantRate):
    """Keeps the rate for `lr_decay_after` epochs, and from then on multiplies it by `lr_decay` after each."""

    def __init__(
        self,
        optimizer: Optimizer,
        total_steps: float,
        steps_per_epoch: float,
        lr_decay: float,
        lr_decay_after: int,
        warmup_steps: float = 0,
    ) -> None:
        self.steps_per_epoch, self.lr_decay, self.lr_decay_after = steps_per_epoch, lr_decay, lr_decay_after
        super().__init__(optimizer, total_steps, warmup_steps)

    def decay(self, step: int) -> float:
        return self.lr_decay ** max(0, step // self.steps_per_epoch + 1 - self.lr_decay_after)
