"""What a reader does under `Trainer.fit`."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar

import torch
from jaxtyping import Float
from pytorch_lightning.utilities import rank_zero_only
from torch import Tensor, nn
from torch.optim import Optimizer

from qa_zoo.data.batches import Batch, Inputs
from qa_zoo.data.datamodule import QaDataModule
from qa_zoo.kernels.cuda_graphs import Gradients, GraphedLoss
from qa_zoo.layers.backend import Tunable
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.pretrained import Pretrained
from qa_zoo.readers import optimizers, precomputed
from qa_zoo.readers.base import Reader
from qa_zoo.terminal import console


class TrainableReader(Reader[Inputs]):
    """Trains a family's `loss` by Lightning's automatic optimisation, as the `optimizer` and `scheduler` groups say.

    Attributes:
        embeds: Whether it is built on an `Embedder`, rather than bringing vectors of its own.
        adjustable: The settings that may be changed when a saved model is opened.
        has_unused_parameters: Whether a loss may leave some parameters without a gradient, which DDP must be told.
        embedder: Turns its texts into vectors.
        gradient_norm: That of the latest step, before clipping.
        use_cuda_graphs: Whether steps on a GPU are replayed from CUDA graphs, if its layers allow that.
        logs_each_loss: Whether each step logs `train/loss`. A callback that logs its mean turns this off.
    """

    embeds: ClassVar[bool] = True
    adjustable: ClassVar[tuple[str, ...]] = ()
    has_unused_parameters: ClassVar[bool] = False

    def __init__(self, embedder: Embedder | None) -> None:
        super().__init__()
        if embedder is not None:
            self.embedder, self.indexing = embedder, embedder.indexing
        self.gradient_norm = torch.zeros(())
        self.use_cuda_graphs = self.logs_each_loss = True
        self._graphed_loss: GraphedLoss | None = None
        self._is_calibrated = True

    def __setattr__(self, name: str, value: Any) -> None:
        """Lightning notes the running hook fifty times a step, and `nn.Module` would examine each of those names."""
        if name == "_current_fx_name":
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    @abstractmethod
    def loss(self, batch: Inputs) -> Float[Tensor, ""]:
        """Average the loss over the batch, without waiting for the device or branching on a tensor's values."""

    def graph_key(self) -> Hashable:
        """Name whatever decides the operations of `loss` besides its batch's shapes. Each gets its own CUDA graphs."""
        return None

    def calibrate(self, batches: Iterable[Batch[Inputs]]) -> None:
        """Set thresholds, as buffers, on held-out examples. This precedes each evaluation if the task `holds_out`."""

    @property
    def lr(self) -> float:
        """The peak learning rate, under the name by which `Tuner.lr_find` sets it."""
        return self.hparams["optimizer"]["lr"]

    @lr.setter
    def lr(self, rate: float) -> None:
        self.hparams["optimizer"]["lr"] = rate

    def configure_optimizers(self) -> Any:
        parameters = [parameter for parameter in self.parameters() if parameter.requires_grad]
        if "optimizer" not in self.hparams:  # The reader was not built from a training config.
            return torch.optim.Adam(parameters)
        can_fuse = self.device.type in ("cpu", "cuda") and not self._scales_gradients()
        optimizer = optimizers.build_optimizer(self.hparams["optimizer"], parameters, fused=can_fuse)
        scorer = self.scorer_for(getattr(self._datamodule(), "corpus", None))
        scheduler = optimizers.build_scheduler(self.hparams, optimizer, self.trainer, scorer)
        return {"optimizer": optimizer, "lr_scheduler": scheduler}

    def on_train_start(self) -> None:
        self.release_graphs()
        if self._wants_graphs():
            if obstacle := self._obstacle_to_graphs():
                rank_zero_only(console.print)(f"CUDA graphs are off, as {obstacle}.")
            else:
                self._graphed_loss = GraphedLoss(self)
        if data := self._datamodule():
            self.fingerprints |= data.fingerprints()

    def training_step(self, batches: list[Batch[Inputs]], batch_idx: int = 0) -> Tensor:
        self._is_calibrated = False
        if not batches:  # The last step of an epoch may have fewer examples than there are batches to accumulate.
            return torch.zeros((), device=self.device, requires_grad=True)
        if len(batches) == 1 and self._graphed_loss is None:
            loss = batches[0].weight * self.loss(batches[0].inputs)
        else:
            loss = precomputed.weighted_sum([batch.weight for batch in batches], map(self._both_passes, batches))
        has_bar = self.trainer.progress_bar_callback is not None  # A bar waits for the GPU at every step.
        if (self.logs_each_loss or has_bar) and (weight := sum(batch.weight for batch in batches)):
            self.log("train/loss", loss.detach() / weight, has_bar, self.logs_each_loss and None, batch_size=1)
        return loss

    def _both_passes(self, batch: Batch[Inputs]) -> tuple[Tensor, Gradients]:
        if self._graphed_loss is None:
            return precomputed.differentiate(self.loss(batch.inputs), self)
        return self._graphed_loss(batch.inputs, self.graph_key())

    def configure_gradient_clipping(
        self, optimizer: Optimizer, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        """Clip, and keep the norm. Lightning itself refuses to clip for a fused optimiser under bfloat16."""
        parameters = [p for group in optimizer.param_groups for p in group["params"] if p.grad is not None]
        self.gradient_norm = nn.utils.get_total_norm([parameter.grad for parameter in parameters])
        if gradient_clip_val and gradient_clip_algorithm == "value":
            nn.utils.clip_grad_value_(parameters, gradient_clip_val)
        elif gradient_clip_val:
            nn.utils.clip_grads_with_norm_(parameters, gradient_clip_val, self.gradient_norm)

    def on_train_end(self) -> None:
        self.release_graphs()

    def release_graphs(self) -> None:
        """Free any CUDA graphs. Training does so as it ends, unless it ends with an exception."""
        if self._graphed_loss is not None:
            self._graphed_loss.release()
            self._graphed_loss = None

    def on_validation_epoch_start(self) -> None:
        super().on_validation_epoch_start()
        self._calibrate_if_trained()

    def on_test_epoch_start(self) -> None:
        super().on_test_epoch_start()
        self._calibrate_if_trained()

    def _calibrate_if_trained(self) -> None:
        data = self._datamodule()
        if data and self.task.holds_out and not self._is_calibrated:
            self.calibrate(data.calibration_batches())
            self._is_calibrated = True

    def _datamodule(self) -> QaDataModule | None:
        data = getattr(self.trainer, "datamodule", None)
        return data if isinstance(data, QaDataModule) else None

    def _scales_gradients(self) -> bool:
        return self.trainer.precision == "16-mixed"

    def _wants_graphs(self) -> bool:
        layers = (module for module in self.modules() if isinstance(module, Tunable))
        return self.use_cuda_graphs and self.device.type == "cuda" and all(layer.tuned for layer in layers)

    def _obstacle_to_graphs(self) -> str | None:
        if self._scales_gradients():
            return "float16's loss scale is not known inside a graph"
        dtype = torch.bfloat16 if self.trainer.precision == "bf16-mixed" else self.dtype
        for name, module in self.named_modules():
            if isinstance(module, Pretrained):
                return "a transformer consults the host"
            if isinstance(module, Tunable) and not module.replayable(self.device, dtype):  # type: ignore[arg-type]
                return f"{name} runs on cuDNN: there is no kernel for its size in {dtype} on this GPU"
        return None
