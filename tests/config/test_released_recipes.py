"""Every pair of a model and a data set, and every experiment, keeps the settings with which it was released.

`released_recipes.json` maps overrides to settings. A command line's settings are those under "", then those under
each of its overrides, then those under the whole line.
"""

import json
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from qa_zoo.config.compose import compose

RELEASED = json.loads(Path(__file__).with_name("released_recipes.json").read_text())
MODELS, DATA, EXPERIMENTS = (
    [line for line in RELEASED if line.startswith(group) and " " not in line]
    for group in ("model=", "data=", "experiment=")
)
ABSENT = "(absent)"

# A pattern of command lines, such as "model=lead *", and the settings that have changed there on purpose.
INTENDED_CHANGES = {
    "model=pointer_generator *": {"model.min_length": "auto"},
    "model=multitask_summarizer *": {"model.min_length": "auto"},
    "model=transformer_span *": {  # A data set's settings no longer override those for fine-tuning.
        "data.batch_size": 16,
        "optimizer._target_": "torch.optim.AdamW",
        "optimizer.lr": 3e-5,
        "optimizer.lr_decay_after": 2,
        "optimizer.weight_decay": 0.01,
        "trainer.max_epochs": 2,
    },
}


def expected_settings(line):
    settings = {}
    for part in ("", *line.split(), line):
        settings |= RELEASED.get(part, {})
    for pattern, changes in INTENDED_CHANGES.items():
        if fnmatchcase(line, pattern):
            settings |= changes
    return settings


def look_up(config, dotted_key):
    for key in dotted_key.split("."):
        if key not in config:
            return ABSENT
        config = config[key]
    return config


def assert_as_released(line):
    config, expected = compose(line.split()), expected_settings(line)
    assert {key: look_up(config, key) for key in expected} == expected, line


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_a_model_with_each_data_set(model):
    for data in DATA:
        assert_as_released(f"{model} {data}")


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_an_experiment(experiment):
    assert_as_released(experiment)
