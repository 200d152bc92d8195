"""A hash of the code that some classes depend on, so that a cached table outlives edits to any other code."""

import ast
import inspect
import marshal
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

import xxhash

_INSTALLED = {"site-packages", "dist-packages"}


def code_hash(*classes: type) -> str:
    """Hash the modules that define some classes and their bases, and all that those import, however indirectly.

    An installed library counts by its version. Imports are read from the source, so lazy ones count too.
    """
    defined = [base for cls in classes for base in cls.__mro__ if _package(base.__module__) != "builtins"]
    own_packages = {_package(cls.__module__) for cls in defined}
    hashes = {cls.__qualname__: _bytecode_hash(cls) for cls in defined if not _source_file(cls.__module__)}
    waiting = {cls.__module__ for cls in defined}
    while waiting:
        module = waiting.pop()
        package = _package(module)
        if package in sys.stdlib_module_names or not (path := _source_file(module)):
            continue
        if package not in own_packages and _INSTALLED & set(path.parts):
            hashes[package] = _version(package)
            continue
        source = path.read_bytes()
        hashes[module] = xxhash.xxh3_64_hexdigest(_source_when_first_read(path) + source)
        parent = module if path.name == "__init__.py" else module.rpartition(".")[0]
        for imported, name in _imports(source, parent):
            submodule = f"{imported}.{name}"
            waiting.add(submodule if name and _source_file(submodule) else imported)
        waiting -= hashes.keys()
    return xxhash.xxh3_64_hexdigest(repr(sorted(hashes.items())).encode())


def _package(module: str) -> str:
    return module.partition(".")[0]


@cache
def _source_when_first_read(path: Path) -> bytes:
    """A file may be edited while the process runs its old code. What it then builds must not pass for the new's."""
    return path.read_bytes()


def _source_file(module: str) -> Path | None:
    """Find a module's file without importing it, or any package above it."""
    package, *inner = module.split(".")
    candidates = []
    if loaded := sys.modules.get(module):
        candidates.append(Path(vars(loaded).get("__file__") or ""))
    elif (package not in sys.modules or sys.modules[package].__spec__) and (spec := find_spec(package)):
        if not inner:
            candidates.append(Path(spec.origin or ""))
        for folder in spec.submodule_search_locations or ():
            candidates += [Path(folder, *inner, "__init__.py"), Path(folder, *inner).with_suffix(".py")]
    return next((path for path in candidates if path.suffix == ".py" and path.is_file()), None)


@cache
def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # It is distributed under another name.
        return ""


@cache
def _imports(source: bytes, parent: str) -> list[tuple[str, str | None]]:
    """List each imported module with the name that is taken from it, if any."""
    try:
        statements = list(_statements(ast.parse(source)))
    except SyntaxError:  # It is being edited.
        return []
    found: list[tuple[str, str | None]] = []
    for node in statements:
        if isinstance(node, ast.Import):
            found += [(alias.name, None) for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (parent or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), parent)
            found += [(module, alias.name) for alias in node.names]
    return found


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a tree but for its expressions, which are most of it."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


def _bytecode_hash(cls: type) -> str:
    """Hash the methods of a class that has no file, as in a notebook, and the functions defined beside it."""
    beside = vars(sys.modules[cls.__module__]) if cls.__module__ in sys.modules else {}
    members = [*vars(cls).values(), *beside.values()]
    code = [member.__code__ for member in members if inspect.isfunction(member) and member.__module__ == cls.__module__]
    return xxhash.xxh3_64_hexdigest(marshal.dumps(code, 2))  # Later formats depend on reference counts.
