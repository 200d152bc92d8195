import torch

from tests.helpers import example, reader_for, write_rows

SMALL = ["model.hidden=8", "embedding.width=6", "model.dropout=0"]

EXAMPLES = [
    example("The fox hid the key in the shed, and the hen slept.", "Who hid it?", "the fox hid a key zebra"),
    example("A hen ran.", "Who ran?", "hen"),
    example("Quolls dig; wombats dig, and quolls sleep in the shed.", "", "quolls sleep"),
]


def lively(*overrides, examples=EXAMPLES[:2], scale=0.3, seed=None):
    """A small reader with weights so large that every term of its equations matters. It knows no quolls."""
    given = {override.partition("=")[0] for override in overrides}
    reader = reader_for(examples, *(o for o in SMALL if o.partition("=")[0] not in given), *overrides)
    if seed is not None:
        torch.manual_seed(seed)
    with torch.no_grad():
        for parameter in reader.parameters():
            if parameter.requires_grad:
                parameter += scale * torch.randn_like(parameter)
    return reader


def pairs(name, target, count=24):
    """Write a file of sources, each with the target that a function makes of its animal and its place."""
    animals, places = ["fox", "hen", "owl", "cat", "dog", "pig"], ["shed", "barn", "pond", "loft"]
    rows = [{"source": f"The {a} hid in the {p} today.", "target": target(a, p)} for a in animals for p in places]
    return write_rows(f"{name}.jsonl", rows[:count])


def three_tasks(*overrides):
    """Overrides for a tiny run of the multi-task summariser, of five primary steps an epoch."""
    settings = {
        "model": "multitask_summarizer",
        "trainer": "cpu",
        "data": "files",
        "data.train": pairs("summary", lambda animal, place: f"{animal} in {place}"),
        "data.batch_size": 4,
        "auxiliary.question.name": "files",
        "auxiliary.question.path": pairs("question", lambda animal, place: f"where did the {animal} hide?"),
        "auxiliary.entailment.name": "files",
        "auxiliary.entailment.path": pairs("entailment", lambda animal, place: f"there is a {place}.", 14),
        "model.hidden": 8,
        "model.mixing": "2:1:1",
        "embedding.width": 8,
        "task.max_answer": 8,
        "trainer.val_check_interval": 1000,
        "score_test": "false",
    }
    settings |= dict(override.split("=", 1) for override in overrides)
    return [f"{key}={value}" for key, value in settings.items()]
