"""From a config node to an object: find the class that `_target_` names, check the options, call it.

A config may come from someone else's run, so a target is only ever a subclass of what the caller expects,
from a package that the user has chosen to install for this purpose, and options are only ever plain values.
"""

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import entry_points
from typing import Annotated, Any, TypeVar, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError

from qa_zoo.errors import InputError

Built = TypeVar("Built")
Node = Mapping[str, Any]
Probability = Annotated[float, Field(ge=0, lt=1)]


def find_class(node: Node, base: type[Built]) -> type[Built]:
    """Look up the node's `_target_`, importing nothing but qa_zoo and its registered plugins."""
    target = str(node.get("_target_"))
    module, _, name = target.rpartition(".")
    package = module.partition(".")[0]
    found = None
    if module in sys.modules or package == "qa_zoo" or package in entry_points(group="qa_zoo.plugins").names:
        try:
            found = getattr(importlib.import_module(module), name, None)
        except ModuleNotFoundError as error:
            raise InputError(f"Cannot use {target}: {error}.") from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(
            f"{target} is not an installed {base.__name__} class. If it is yours, import it first, "
            "or give its package a `qa_zoo.plugins` entry point."
        )
    return found


def call(function: Callable[..., Built], group: str, options: Node, *arguments: Any) -> Built:
    """Call `function(*arguments, **options)` once each option has been checked against its annotation."""
    owners = [vars(cls).get("__init__") for cls in function.__mro__] if isinstance(function, type) else [function]
    hints: dict[str, Any] = {}
    for owner in filter(inspect.isfunction, reversed(owners)):
        hints |= get_type_hints(owner, include_extras=True)
    checked = {}
    for key, value in options.items():
        setting = f"{group}.{key}".lstrip(".")
        if key not in hints:
            raise InputError(f"There is no option {setting}.")
        try:
            checked[key] = TypeAdapter(hints[key]).validate_python(value)
        except ValidationError as error:
            raise InputError(f"{setting}={value!s:.200} cannot be used: {error.errors()[0]['msg']}.") from error
    try:
        inspect.signature(function).bind(*arguments, **checked)
    except TypeError as error:
        raise InputError(f"The {group} options cannot be used: {error}.") from error
    return function(*arguments, **checked)


def without(node: Node, *keys: str) -> dict[str, Any]:
    """Copy a node, less some of its keys."""
    return {key: value for key, value in node.items() if key not in keys}
