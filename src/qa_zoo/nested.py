"""Tensors within named tuples, lists and dictionaries.

A replayed step walks its batch twice, and PyTorch's `pytree`, being general, would take a tenth of its host time.
"""

from collections.abc import Callable
from typing import Any

from torch import Tensor


def tensors_in(nested: Any) -> list[Tensor]:
    """List the tensors, in order."""
    if isinstance(nested, tuple | list | dict):
        items = nested.values() if isinstance(nested, dict) else nested
        return [tensor for item in items for tensor in tensors_in(item)]
    return [nested] if isinstance(nested, Tensor) else []


def map_tensors(function: Callable[[Tensor], Any], nested: Any) -> Any:
    """Rebuild a structure with `function` applied to each tensor."""
    if isinstance(nested, Tensor):
        return function(nested)
    if isinstance(nested, dict):
        return {key: map_tensors(function, item) for key, item in nested.items()}
    if isinstance(nested, tuple | list):
        items = [map_tensors(function, item) for item in nested]
        return type(nested)(*items) if hasattr(nested, "_fields") else type(nested)(items)
    return nested
