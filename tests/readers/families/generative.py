from itertools import product

from tests.helpers import example, stories, write, write_rows

VARIANTS = [
    "model=pointer_generator model.layers=2 model.coverage_from=0 model.generates=20",
    "model=pointer_generator model.hidden=6 model.beam=1 model.min_length=2",
    "model=mhpgm model.hops=1 model.gate=squashed model.self_attention=false model.question_match=false",
    "model=commonsense model.hops=1 embedding=transformer",
]


def examples(overrides):
    chosen = example("Li sold the old map to Bo. " * 9, "Who sold it?", "Li did", ["Bo", "the old map", "Li did"])
    return [*stories(4), example("A fox hid in a shed.", "", "The fox is hiding."), chosen]


def _graph():
    edges = ["IsA\tsold\tmap", "PartOf\tmap\told_map", "RelatedTo\tsold\tbo", "AtLocation\twhere\tshed"]
    path = write("edges.tsv", "\n".join(edges))
    return [f"data.conceptnet={path}", "task.stop_words=[the]"]


def completed(overrides, tiny_transformers):
    """The shared checks want a gradient for every weight, which one step gives only with one task."""
    if "model=lead" in overrides:
        return overrides
    small = {"model.hidden": 16, "embedding.width": 16, "task.max_answer": 6}
    small |= {"model.mixing": 1} if "model=multitask_summarizer" in overrides else {}
    given = {override.partition("=")[0] for override in overrides}
    graph = _graph() if "model=commonsense" in overrides else []
    return [*overrides, *graph, *(f"{key}={value}" for key, value in small.items() if key not in given)]


def lesson(overrides):
    asked = slice(1 if "model=multitask_summarizer" in overrides else 0, None)  # Two layers learn more slowly.
    people, places = ["Al", "Bo", "Cy", "Di", "Ed", "Flo"], ["shed", "barn", "pond", "loft"]
    rows = [
        {"passage": f"{who} took the {what} to the {where}.", "question": question, "answer": answer}
        for who, where, what in product(people, places, ["fig", "key", "map", "cup"])
        for question, answer in (("Who?", f"{who} did"), ("Where?", f"in the {where}"))[asked]
    ]
    data = ["data=files", f"data.train={write_rows('easy.jsonl', rows)}", "trainer.val_check_interval=1000"]
    return [*data, "model.dropout=0", "optimizer.lr=0.02", "optimizer.lr_decay=1", "trainer.max_steps=80"], (
        "rouge_l",
        90,
    )
