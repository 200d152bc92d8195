"""An exponential moving average (EMA) of the weights."""

from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor


class WeightAveraging(Callback):
    """Validates and saves the average of the weights, and leaves it in the reader when training ends.

    Lightning's callback of this name copies the whole module, frozen vectors and encoders too, and swaps its buffers,
    which would undo a threshold's calibration. Put this one after any callback that must see the validated weights.

    Args:
        decay: The share of the average that each step keeps. It is lower at first, to forget the initial weights.
    """

    def __init__(self, decay: float = 0.999) -> None:
        self.decay = decay
        self._parameters: dict[str, Tensor] = {}
        self._averages: list[Tensor] = []
        self._loaded: dict[str, Tensor] = {}

    @torch.no_grad()
    def on_fit_start(self, trainer: Trainer, reader: LightningModule) -> None:
        """The reader holds the average by now if a checkpoint was loaded, and otherwise the average's start."""
        self._parameters = {name: weight for name, weight in reader.named_parameters() if weight.requires_grad}
        self._averages = [weight.clone() for weight in self._parameters.values()]

    @torch.no_grad()
    def on_train_start(self, trainer: Trainer, reader: LightningModule) -> None:
        self._step = trainer.global_step
        for name in self._loaded.keys() & self._parameters.keys():
            self._parameters[name].copy_(self._loaded[name])
        self._loaded = {}

    @torch.no_grad()
    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step > self._step:
            self._step = step = trainer.global_step
            decay = min(self.decay, step / (step + 9))
            torch._foreach_lerp_(self._averages, list(self._parameters.values()), 1 - decay)

    def on_validation_start(self, trainer: Trainer, reader: LightningModule) -> None:
        self._swap()

    def on_validation_end(self, trainer: Trainer, reader: LightningModule) -> None:
        self._swap()

    def on_train_end(self, trainer: Trainer, reader: LightningModule) -> None:
        self._swap()
        self._parameters, self._averages = {}, []

    @torch.no_grad()
    def _swap(self) -> None:
        for weight, average in zip(self._parameters.values(), self._averages, strict=True):
            held = weight.clone()
            weight.copy_(average)
            average.copy_(held)

    def state_dict(self) -> dict[str, Any]:
        return {"trained": {name: weight.detach() for name, weight in self._parameters.items()}}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._loaded = state_dict["trained"]

    def on_save_checkpoint(self, trainer: Trainer, reader: LightningModule, checkpoint: dict[str, Any]) -> None:
        """Store the average as the checkpoint's weights, as Lightning's callback does."""
        averages = dict(zip(self._parameters.values(), self._averages, strict=True))
        for name, weight in reader.named_parameters(remove_duplicate=False):
            if weight in averages:
                checkpoint["state_dict"][name] = averages[weight]
