"""Copying a trained network's weights into a new one whose vocabulary or labels are larger, for fine-tuning."""

from collections.abc import Callable, Mapping
from typing import Protocol, Self, runtime_checkable

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from qa_zoo.data.text.vocabulary import UNKNOWN_ID, UNKNOWN_SLOTS, Vocabulary

_NEW_CLASSES_SHARE = 0.1  # Of the probability of the class that they start from.
_UNSAMPLED_COUNT = 0.1  # Shared among the new classes, so that those which a sample lacks get some.


class ShapeMismatchError(ValueError):
    """The two networks differ in more than their words or labels. The message is the first key at which they do."""


@runtime_checkable
class Resizable(Protocol):
    """A module with weights that have a row for each word or label."""

    def resized_weights(self, parent: Self) -> Mapping[str, Tensor]:
        """Give those weights of `parent` in this module's shapes and order, under their `state_dict` keys."""


@torch.no_grad()
def transfer_weights(
    network: nn.Module,
    parent: nn.Module,
    vocabulary: Vocabulary,
    parent_vocabulary: Vocabulary,
    *,
    partial: bool = False,
) -> None:
    """Load the weights of `parent` into `network`, asking each `Resizable` module to lay out its own.

    Any other weight that has grown with the vocabulary, such as the Stanford reader's output table, is a word table.

    Args:
        network: Freshly initialised.
        parent: Trained, and of the same architecture.
        vocabulary: That of `network`.
        parent_vocabulary: That of `parent`.
        partial: Whether `network` may have modules that `parent` lacks. They are left as they are.
    """
    own, weights, parent_modules = network.state_dict(), parent.state_dict(), dict(parent.named_modules())
    for name, module in network.named_modules():
        if isinstance(module, Resizable) and name in parent_modules:
            resized = module.resized_weights(parent_modules[name])
            weights |= {f"{name}.{key}".lstrip("."): tensor for key, tensor in resized.items()}
    for key in sorted(weights.keys() if partial else weights.keys() | own.keys()):
        if key not in own or key not in weights:
            raise ShapeMismatchError(key)
        has_word_rows = (*own[key].shape[:1], *weights[key].shape[:1]) == (len(vocabulary), len(parent_vocabulary))
        if has_word_rows and len(vocabulary) > len(parent_vocabulary):
            weights[key] = resized_word_table(own[key], vocabulary, weights[key], parent_vocabulary)
        if own[key].shape != weights[key].shape:
            raise ShapeMismatchError(key)
    network.load_state_dict(weights, strict=not partial)


def resized_word_table(
    table: Float[Tensor, "words D"], vocabulary: Vocabulary, parent_table: Tensor, parent_vocabulary: Vocabulary
) -> Float[Tensor, "words D"]:
    """Give each word its row of the parent's table.

    The parent read a new word as out of vocabulary (OOV). So its row is the mean of the parent's OOV rows, plus its
    fresh row in `table`, which tells it from the other new words.
    """
    if table.shape[1:] != parent_table.shape[1:]:
        return parent_table  # For `transfer_weights` to report.
    rows = torch.from_numpy(parent_vocabulary.ids(vocabulary.words))
    resized = table + parent_table[UNKNOWN_ID : UNKNOWN_ID + UNKNOWN_SLOTS].mean(0)
    resized[rows >= 0] = parent_table[rows[rows >= 0]]
    return resized


def resized_classifier(parent: nn.Linear, rows: Int[Tensor, " classes"]) -> dict[str, Tensor]:
    """Give the `weight` and `bias` of a softmax layer whose classes are the parent's `rows`.

    A row of -1 is a new class. It gets the mean of the parent's, until `init_new_classes` finds it a better start.
    """
    return {
        name: torch.cat([tensor, tensor.mean(0, keepdim=True)])[rows] for name, tensor in parent.state_dict().items()
    }


@torch.no_grad()
def init_new_classes(
    output: nn.Linear, is_new: Bool[Tensor, " classes"], forward: Callable[[], object], targets: Int[Tensor, "..."]
) -> None:
    """Start a softmax layer's new classes just behind its likeliest one, where they barely change its predictions.

    A trained softmax can leave its mean class 30 nats behind, which a small data set has too few steps to make up. So
    the new classes take the row that scores best on a sample, and share a tenth of its probability by their frequency.

    Args:
        output: The layer.
        is_new: Which classes to initialise.
        forward: Runs the network on the sample.
        targets: The sample's right classes. Any beyond the layer's are ignored.
    """
    logits: list[Tensor] = []
    with output.register_forward_hook(lambda _module, _inputs, result: logits.append(result.flatten(0, -2))):
        forward()
    likeliest = torch.cat(logits).mean(0).masked_fill(is_new, -torch.inf).argmax()
    counts = targets.flatten().bincount(minlength=len(is_new))[: len(is_new)][is_new]
    shares = (counts + _UNSAMPLED_COUNT / len(counts)) / (counts.sum() + 1)
    output.weight[is_new] = output.weight[likeliest].clone()
    output.bias[is_new] = output.bias[likeliest] + (_NEW_CLASSES_SHARE * shares).log()
