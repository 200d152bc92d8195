"""The LightningModule that every reader is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from itertools import chain
from typing import Any, ClassVar, Generic, cast

import numpy as np
import torch
from jaxtyping import Float
from pytorch_lightning import LightningModule
from pytorch_lightning.strategies import ParallelStrategy
from torch import Tensor
from torch.utils._pytree import tree_map_only

from qa_zoo.data.batches import Batch, Inputs
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.hardware import full_float32, training_dtype
from qa_zoo.layers.recurrence import Recurrence
from qa_zoo.optimization.recipe import Recipe
from qa_zoo.optimization.replay import Replay
from qa_zoo.optimization.update import Update
from qa_zoo.tasks.base import Answered, Evaluation, Task


class Reader(LightningModule, ABC, Generic[Inputs]):
    """Runs a family's `loss` and `infer` under Lightning. One item of a loader is one optimisation step.

    Attributes:
        task_type: The kind of answer that the family gives.
        task: An instance of it; replace it to set options.
        recipe: How to train; replace it before `Trainer.fit`.
        evaluation: The result of the latest validation.
    """

    task_type: ClassVar[type[Task[Any]]]

    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.embedder = embedder
        self.task: Task[Inputs] = self.task_type()
        self.recipe = Recipe()
        self.evaluation: Evaluation | None = None
        self._update: Update | None = None
        self._answered: list[Answered] = []

    @abstractmethod
    def loss(self, batch: Inputs) -> Float[Tensor, ""]:
        """Average the loss over the batch, without waiting for the device or branching on a tensor's values."""

    @abstractmethod
    def infer(self, batch: Inputs) -> Any:
        """Compute the tensors that the task decodes."""

    @full_float32()
    def answer(self, batches: list[Batch[Inputs]]) -> list[Answered]:
        """Answer the rows of one step."""
        answered: list[Answered] = []
        for batch in batches:
            outputs = tree_map_only(Tensor, Tensor.cpu, self.infer(batch.to(self.device).inputs))
            predictions = self.task.decode(outputs, batch.rows)
            answered += map(Answered, batch.rows.indices.tolist(), predictions, batch.rows.examples)
        return answered

    def configure_optimizers(self) -> Update:
        self._compute_dtype = training_dtype(self.recipe.precision, self.device)
        self._update = Update(self.parameters(), self.recipe, replay=self._can_replay())
        self._add_gradients: Callable[[Inputs, Tensor], Tensor] = (
            Replay(self._backpropagate) if self._update.replayed else self._backpropagate
        )
        return self._update

    def _can_replay(self) -> bool:
        """Stock layers read lengths on the host, and DDP's gradient exchange is driven from it."""
        if self.device.type != "cuda" or isinstance(self.trainer.strategy, ParallelStrategy):
            return False
        layers = (module for module in self.modules() if isinstance(module, Recurrence))
        return all(layer.tuned and layer.kernels(self.device, self._compute_dtype) for layer in layers)

    def training_step(self, batches: list[Batch[Inputs]]) -> dict[str, Tensor]:
        update, strategy = cast(Update, self._update), self.trainer.strategy
        self._seed_step()
        losses = []
        for batch in batches:
            more_follow = isinstance(strategy, ParallelStrategy) and batch is not batches[-1]
            with strategy.block_backward_sync() if more_follow else nullcontext():  # type: ignore[attr-defined]
                losses.append(self._add_gradients(batch.inputs, batch.weight))
        update.set_learning_rate(self.recipe.learning_rate(self.current_epoch))
        cast(torch.optim.Optimizer, self.optimizers()).step()
        return {"loss": torch.stack(losses).sum(), "gradient_norm": update.gradient_norm}

    def _seed_step(self) -> None:
        """Make a step's randomness depend on its number alone, so that resuming needs no generator's state."""
        seed = np.random.SeedSequence([self.recipe.seed, self.global_rank, self.global_step]).generate_state(1)
        on_gpu = self.device.type == "cuda"
        (torch.cuda.default_generators[self.device.index] if on_gpu else torch.default_generator).manual_seed(
            int(seed[0])
        )

    def _backpropagate(self, inputs: Inputs, weight: Tensor) -> Tensor:
        reduced = self._compute_dtype != torch.float32
        with torch.autocast(self.device.type, torch.bfloat16, enabled=reduced, cache_enabled=False):
            loss = weight * self.loss(inputs)
        self.manual_backward(loss)
        return loss.detach()

    def on_validation_model_zero_grad(self) -> None:
        """Leave the gradients where they are: they are zero already, and recorded graphs write to them."""

    def on_validation_epoch_start(self) -> None:
        self._answered = []
        if self._update is not None:
            self._update.swap_average()

    def validation_step(self, batches: list[Batch[Inputs]]) -> None:
        self._answered += self.answer(batches)

    def on_validation_epoch_end(self) -> None:
        shares = [self._answered] * self.trainer.world_size
        if len(shares) > 1:
            torch.distributed.all_gather_object(shares, self._answered)
        self.evaluation = self.task.evaluate(sorted(chain(*shares)))
        self.log_dict({f"validation/{name}": value for name, value in self.evaluation.scores.items()}, logger=False)

    def on_validation_end(self) -> None:
        """Return to the trained weights. Callbacks run before this, and so see the weights that were scored."""
        if self._update is not None:
            self._update.swap_average()
