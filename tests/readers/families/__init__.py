"""What the shared checks need to know of each family: one module for each package in `qa_zoo.readers`.

A module gives `VARIANTS`, overrides to check besides each model's defaults; `examples(overrides)`, at least four of
unequal length; `completed(overrides, tiny_transformers)`, with whatever a reader needs to be small and offline; and
`lesson(overrides)`, the overrides of a short run, and the score that it must pass on validation.
"""

import importlib
from pathlib import Path

from qa_zoo.config.compose import option

ALL = [importlib.import_module(f"{__name__}.{path.stem}") for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))]


def family_of(model):
    return importlib.import_module(f"{__name__}.{option('model', model)['model']['_target_'].split('.')[2]}")
