import random

from qa_zoo.data.example import Answer, Example, Passage
from tests.helpers import write_rows

VARIANTS = [
    "model=ap_cnn model.window=4 model.features=[]",
    "model=joint_reader_ranker model.pooling=average",
    "model=joint_reader_ranker model.pooling=max",
]


def examples(overrides):
    asked = [
        ("What did Al take?", "map", ["Bo stayed at home.", "Al took the map.", "It rained."]),
        ("Who ran?", "Cy", ["Cy ran.", "Rain fell."]),
        ("When was it sold?", "1999", ["", "It was sold in 1999 to Di.", "It was ripe. Nobody ate it.", "No."]),
        ("Who sold it?", "Li", ["Li sold the old map to Bo. " * 9, "Bo bought it."]),
    ]
    return [Example(q, q, tuple(map(Passage, texts)), (Answer(answer),)) for q, answer, texts in asked]


def completed(overrides, tiny_transformers):
    return [*overrides, "model.hidden=16"]


def for_recipes():
    return ["embedding.width=16", "model.hidden=8"]


def rows(count):
    chance, people = random.Random(0), ["Al", "Bo", "Cy", "Di", "Ed", "Flo"]
    for _ in range(count):
        who, where = chance.sample(people, 3), chance.sample(["shed", "barn", "pond", "loft", "mill"], 3)
        asked = chance.randrange(3)
        passages = [f"{person} went to the {place}." for person, place in zip(who, where, strict=True)]
        yield {"passages": passages, "question": f"Where is {who[asked]}?", "answer": where[asked]}


def lesson(overrides):
    data = ["data=files", f"data.train={write_rows('easy.jsonl', list(rows(300)))}"]
    score = "map" if "model=ap_cnn" in overrides else "f1"
    return [*data, "optimizer.lr=0.01", "trainer.max_steps=40", "trainer.val_check_interval=500"], (score, 90)
