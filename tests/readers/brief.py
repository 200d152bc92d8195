"""The shortest training that takes each reader through all of its code."""

from qa_zoo.config.compose import choices, compose
from qa_zoo.runs.model import is_trainable, reader_class
from tests.helpers import example, write_rows
from tests.readers.families import family_of

CONFIGS = {name: compose([f"model={name}"]) for name in choices("model")}
RECURRENT = [name for name, config in CONFIGS.items() if is_trainable(config) and reader_class(config).embeds]


def brief(model, overrides):
    """One small batch again and again, so that the second step is recorded and the third replayed."""
    family = family_of(model)
    if family.__name__.endswith(("cloze", "span", "memory")) or model == "lead":
        rows = [{"passage": f"Al {verb}.", "question": "Who?", "answer": "Al"} for verb in ("ran", "sat", "hid", "won")]
        data = ["data=files", f"data.train={write_rows('rows.jsonl', rows)}"]
    else:
        data = family.lesson(overrides)[0]
    small = ["data.limit=2", "data.evaluation_limit=2", "data.num_workers=0", "score_test=false"]
    if model in RECURRENT:
        small.append("model.hidden=4")
    if "max_answer" in CONFIGS[model]["task"] and "beam" in CONFIGS[model]["model"]:
        small += ["task.max_answer=4", "task.max_passage=8", "task.max_question=7"]
    if "max_path" in CONFIGS[model]["task"]:
        small.append("task.max_path=4")
    steps = ["trainer.max_steps=3", "trainer.val_check_interval=3", "trainer.log_every_n_steps=1"]
    return [*overrides, *data, *small, *steps]


def shortest(model, overrides):
    if family_of(model).__name__.endswith("memory"):
        return [example("Al ran.", "Who?", "Al")]
    return sorted(family_of(model).examples(overrides), key=lambda one: len(one.context))[:2]
