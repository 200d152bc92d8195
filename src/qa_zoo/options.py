"""From a config node to an object: find the class that `_target_` names, check the options, call it.

A config may come from someone else's run, so a target is only ever a subclass of what the caller expects,
from a package that the user has installed or named for this purpose, and options are only ever plain values.
"""

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError

from qa_zoo.errors import InputError

Built = TypeVar("Built")
Node = Mapping[str, Any]
Probability = Annotated[float, Field(ge=0, lt=1)]

_named_by_user: set[str] = set()


def import_user_module(name: str) -> None:
    """Import a module that the user named, which permits its classes as targets, and a package's submodules' too.

    Args:
        name: As in `import`, or the path of a `.py` file. The working folder is searched, after what is installed.
    """
    folder, module = (Path(name).parent, Path(name).stem) if name.endswith(".py") else (Path(), name)
    if not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"'{name}' is not the name of a Python module. Give one such as my_readers.")
    if (place := str(folder.absolute())) not in sys.path:
        sys.path.append(place)
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"Cannot import {name}: {error}. Run the command in its folder, or install it.") from error
    _named_by_user.add(module)


def find_class(node: Node, base: type[Built]) -> type[Built]:
    """Look up the node's `_target_`, importing nothing but qa_zoo, its registered plugins and what the user named."""
    target = str(node.get("_target_"))
    module, _, name = target.rpartition(".")
    package = module.partition(".")[0]
    found = None
    is_known = module in sys.modules or target.startswith(tuple(f"{own}." for own in ("qa_zoo", *_named_by_user)))
    if is_known or package in entry_points(group="qa_zoo.plugins").names:
        try:
            found = getattr(importlib.import_module(module), name, None)
        except ModuleNotFoundError as error:
            raise InputError(f"Cannot use {target}: {error}.") from error
    if not (isinstance(found, type) and issubclass(found, base)):
        kind = getattr(base, "__name__", "plugin")  # A Trainer's plugins have no one base class.
        raise InputError(
            f"{target} is not an installed {kind} class. If it is yours, or you trust its code, add "
            f"`--import {module or 'MODULE'}` to the command; in Python, import it first."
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


def instantiate(node: Node, base: type[Built], group: str, *arguments: Any, **implied: Any) -> Built:
    """Make an object of a library's class, or a user's, which checks its own options.

    Unlike `hydra.utils.instantiate`, this calls nothing but a subclass of `base`, and no `_target_` nested within.

    Args:
        node: The `_target_` and its options.
        base: What the class must be.
        group: The node's name in the config.
        *arguments: Passed by position.
        **implied: Passed if the class has an argument of that name and the node does not set it.
    """
    cls = find_class(node, base)
    accepted = inspect.signature(cls).parameters
    keywords = {key: value for key, value in implied.items() if key in accepted}
    try:
        return cls(*arguments, **keywords | without(node, "_target_", "_partial_"))
    except InputError:
        raise
    except Exception as error:  # Libraries refuse options with errors of many kinds.
        raise InputError(f"The {group} options cannot be used: {str(error).rstrip('.')}.") from error


def without(node: Node, *keys: str) -> dict[str, Any]:
    """Copy a node, less some of its keys."""
    return {key: value for key, value in node.items() if key not in keys}
