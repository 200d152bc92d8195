from itertools import product

from tests.helpers import example, write_rows

VARIANTS = [
    "model=dynamic_chunk model.attention=dot model.product=false model.align=false model.init=0.1 task.abstains=true",
    "model=dynamic_chunk model.attention=none model.features=[] embedding.characters=cnn",
]
PEOPLE, PLACES, THINGS = ["Al", "Bo Li", "Cy", "Di Wu", "Ed"], ["shed", "red barn", "pond"], ["fig", "old key", "map"]


def examples(overrides):
    return [
        example("Al took the old map to the shed. Bo stayed.", "What did Al take?", "old map", id="1"),
        example("Cy ran.", "Who ran?", "Cy", id="2"),
        example("In 1999, Di-Di (aged 7) sold a fig to the UN. It was ripe.", "When was the fig sold?", "1999", id="3"),
        example("Li sold the old map to Bo. " * 9, "Who sold it?", "Li", id="4"),
    ]


def completed(overrides, tiny_transformers):
    if "model=transformer_span" in overrides:
        return [*overrides, f"model.pretrained={tiny_transformers / 'span'}", "model.overlap=8", "model.window=48"]
    return [*overrides, "model.hidden=16"]


def for_recipes():
    return ["embedding.width=16", "model.hidden=8", "++task.tagger=null", "model.features=[word]"]


def lesson(overrides):
    rows = [
        {"passage": f"{who} took the {what} to the {where}.", "question": question, "answer": answer}
        for who, where, what in product(PEOPLE, PLACES, THINGS)
        for question, answer in (("Who?", who), ("Where?", where), ("What?", what))
    ]
    data = ["data=files", f"data.train={write_rows('easy.jsonl', rows)}", "optimizer.lr_decay=1"]
    steps = 150 if "model=transformer_span" in overrides else 50
    return [*data, "optimizer.lr=0.01", f"trainer.max_steps={steps}", "trainer.val_check_interval=500"], ("f1", 90)
