from tests.helpers import example, write_rows

VARIANTS = ["model=ntm_double +task.form=copy +task.bits=3 model.heads=2 model.learn_mixing=true"]
_LABELS = "+task.labels=[shed,barn,pond]"


def examples(overrides):
    if "+task.form=copy" in overrides:
        return [example(text, answer=text) for text in ("011", "110 000 101", "100 111", "001")]
    return [
        example("Al ran.", "Where?", "shed"),
        example("Bo hid", "Where", "barn", ["pond", "Barn", "the moon"]),
        example("Cy swam.", "In the ___.", "pond"),
        example("Di slept.", "Where to?", "barn"),
    ]


def completed(overrides, tiny_transformers):
    small = [] if "model=seq2seq" in overrides else ["model.slots=16", "model.slot_width=6"]
    return [*overrides, "model.hidden=20", *small, _LABELS]


def lesson(overrides):
    rows = [
        {"passage": f"{who} took {count} figs to the {where}.", "question": f"Where is {who}?", "answer": where}
        for who in ("Al", "Bo", "Cy", "Di")
        for where in ("shed", "barn", "pond")
        for count in range(10)
    ]
    data = ["data=files", f"data.train={write_rows('easy.jsonl', rows)}", "data.batch_size=32"]
    return [*data, "optimizer.lr=0.02", "trainer.max_steps=30", "trainer.val_check_interval=30"], ("accuracy", 90)
