"""What a reader does under `Trainer.fit`."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable
from contextlib import nullcontext
from itertools import chain
from typing import ClassVar, cast

import numpy as np
import torch
from jaxtyping import Float
from pytorch_lightning.strategies import ParallelStrategy
from torch import Tensor

from qa_zoo.data.batches import Batch, Inputs
from qa_zoo.layers.backend import Tunable
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.hardware import training_dtype
from qa_zoo.layers.pretrained import Pretrained
from qa_zoo.metrics.base import Scorer
from qa_zoo.optimization.recipe import Recipe
from qa_zoo.optimization.replay import Replay
from qa_zoo.optimization.update import Update
from qa_zoo.readers.base import Reader
from qa_zoo.tasks.base import Answered, Evaluation


class TrainableReader(Reader[Inputs]):
    """Runs a family's `loss` and `infer` under Lightning. One item of a loader is one optimisation step.

    Attributes:
        embeds: Whether it is built on an `Embedder`, rather than bringing vectors of its own.
        adjustable: The settings that may be changed when a saved model is opened.
        embedder: Turns its texts into vectors.
        scorer: Judges its answers in validation, if not its task's own.
        recipe: How to train; replace it before `Trainer.fit`.
        evaluation: The result of the latest validation.
        stage: What `stage_at` says of the step that is under way. The loss may depend on it.
        last_phase: The number of steps before the last phase of training, whose best weights are the ones kept.
    """

    embeds: ClassVar[bool] = True
    adjustable: ClassVar[tuple[str, ...]] = ()

    def __init__(self, embedder: Embedder | None) -> None:
        super().__init__()
        self.automatic_optimization = False
        if embedder is not None:
            self.embedder, self.indexing = embedder, embedder.indexing
        self.scorer: type[Scorer] | None = None
        self.recipe = Recipe()
        self.evaluation: Evaluation | None = None
        self.stage: Hashable = None
        self.last_phase = 0
        self._update: Update | None = None
        self._answered: list[Answered] = []

    @abstractmethod
    def loss(self, batch: Inputs) -> Float[Tensor, ""]:
        """Average the loss over the batch, without waiting for the device or branching on a tensor's values."""

    def calibrate(self, batches: Iterable[Batch[Inputs]]) -> None:
        """Set thresholds, as buffers, on held-out examples. This precedes each validation if the task `holds_out`."""

    def stage_at(self, step: int) -> Hashable:
        """Name the kind of a step, from its number alone, if there are several. Each may leave some weights idle."""
        return None

    def learning_rate(self) -> float:
        """Give the rate of the step that is under way."""
        return self.recipe.learning_rate(self.current_epoch)

    def configure_optimizers(self) -> Update:
        self._compute_dtype = training_dtype(self.recipe.precision, self.device)
        self._update = Update(self.parameters(), self.recipe, replay=self._can_replay())
        self._add_gradients: Callable[[Inputs, Tensor], Tensor] = (
            Replay(self._backpropagate, lambda: self.stage) if self._update.replay else self._backpropagate
        )
        return self._update

    def _can_replay(self) -> bool:
        """Stock layers and transformers consult the host, and DDP's gradient exchange is driven from it."""
        if self.device.type != "cuda" or isinstance(self.trainer.strategy, ParallelStrategy):
            return False
        if any(isinstance(module, Pretrained) for module in self.modules()):
            return False
        layers = (module for module in self.modules() if isinstance(module, Tunable))
        return all(layer.replayable(self.device, self._compute_dtype) for layer in layers)

    def training_step(self, batches: list[Batch[Inputs]]) -> dict[str, Tensor]:
        update, strategy = cast(Update, self._update), self.trainer.strategy
        self._seed_step()
        self.stage = self.stage_at(self.global_step)
        update.enter(self.stage)
        losses = []
        for batch in batches:
            more_follow = isinstance(strategy, ParallelStrategy) and batch is not batches[-1]
            with strategy.block_backward_sync() if more_follow else nullcontext():  # type: ignore[attr-defined]
                losses.append(self._add_gradients(batch.inputs, batch.weight))
        update.set_learning_rate(self.learning_rate())
        cast(torch.optim.Optimizer, self.optimizers()).step()
        return {"loss": torch.stack(losses).sum(), "gradient_norm": update.gradient_norm}

    def _seed_step(self) -> None:
        """Make a step's randomness depend on its number alone, so that resuming needs no generator's state."""
        seed = np.random.SeedSequence([self.recipe.seed, self.global_rank, self.global_step]).generate_state(1)
        if self.device.type == "cuda":
            torch.cuda.default_generators[self.device.index].manual_seed(int(seed[0]))
        else:  # `torch.manual_seed` covers every kind of device, but slowly.
            (torch.default_generator if self.device.type == "cpu" else torch).manual_seed(int(seed[0]))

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
        if self.task.holds_out:
            self.calibrate(self.trainer.datamodule.tuning_batches())  # type: ignore[attr-defined]

    def validation_step(self, batches: list[Batch[Inputs]]) -> None:
        self._answered += self.answer(batches)

    def on_validation_epoch_end(self) -> None:
        shares = [self._answered] * self.trainer.world_size
        if len(shares) > 1:
            torch.distributed.all_gather_object(shares, self._answered)
        self.evaluation = Evaluation.of(sorted(chain(*shares)), self.scorer or self.task.scorer)
        self.log_dict({f"validation/{name}": value for name, value in self.evaluation.scores.items()}, logger=False)

    def on_validation_end(self) -> None:
        """Return to the trained weights. Callbacks run before this, and so see the weights that were scored."""
        if self._update is not None:
            self._update.swap_average()
