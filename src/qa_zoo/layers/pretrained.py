"""Models from the Hugging Face hub."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from qa_zoo.errors import InputError, first_line
from qa_zoo.layers.linear import Linear
from qa_zoo.terminal import console

_UNLIMITED = 4096  # For a model that states no limit on its input.


def encodable(text: str) -> str:
    """Replace the lone surrogates that JSON allows and a tokeniser does not, keeping every offset."""
    return text.encode(errors="replace").decode()


class Pretrained(nn.Module):
    """A `transformers` model and its tokeniser.

    A frozen model is no submodule, so it stays out of checkpoints, the optimiser and training mode. Code that comes
    with a model is never run, and no native kernels are fetched from the hub.

    Args:
        name: An id on the hub, or a folder.
        auto_class: Which of `transformers`' Auto classes loads it.
        frozen: Whether to leave its weights as they are.

    Attributes:
        limit: The most pieces that it reads at once.
        missing: The weights that its files lack, which start at random.
    """

    def __init__(self, name: str, auto_class: str, *, frozen: bool = True) -> None:
        super().__init__()
        import transformers
        from huggingface_hub.utils import enable_progress_bars

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        if console.is_terminal:  # That silenced downloads too, whose bars are worth having.
            enable_progress_bars()
        try:
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model, loading = getattr(transformers, auto_class).from_pretrained(
                name, trust_remote_code=False, use_kernels=False, dtype=torch.float32, output_loading_info=True
            )
        except Exception as error:  # Network, hub and format failures share no base class.
            reason = first_line(error)
            raise InputError(
                f"Cannot load the pretrained model {name}: {reason}. Give a hub id or a folder."
            ) from error
        # For files that are not there, `transformers` makes an empty tokeniser or random weights, and carries on.
        if self.tokenizer.get_vocab().keys() <= {*self.tokenizer.all_special_tokens, "▁"}:
            raise InputError(f"The pretrained model {name} has no tokeniser. Save one into its folder.")
        self.missing: list[str] = sorted(key for key in loading["missing_keys"] if not key.startswith("pooler."))
        for module in model.modules():
            if type(module) is nn.Linear:
                module.__class__ = Linear
        self._held = (model.train(not frozen).requires_grad_(not frozen),)
        self.trained = None if frozen else model
        positions = getattr(model.config, "max_position_embeddings", None) or _UNLIMITED
        self.limit: int = min(self.tokenizer.model_max_length, positions)

    @property
    def model(self) -> Any:
        """The network."""
        return self._held[0]

    def _apply(self, fn: Any, recurse: bool = True) -> "Pretrained":
        """Follow the reader from device to device."""
        self.model._apply(fn)
        return self

    def save(self, folder: Path) -> None:
        """Write a copy that loads without the hub."""
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
