import torch

from tests.helpers import batch_of, example, reader_for


def test_contextual_vectors_are_aligned_to_our_tokens_across_windows(tiny_transformers):
    words = [f"{word}{n}" for n in range(12) for word in ("garden", "x")]
    short, long = example(" ".join(words[:3]), "___"), example(" ".join(words), "___")
    reader = reader_for(
        [long], "model=attention_sum", "embedding=transformer", f"embedding.name={tiny_transformers / 'encoder'}"
    )
    part = reader.embedder.parts["contextual"]
    model, tokenizer = part.pretrained.model, part.pretrained.tokenizer
    split = [tokenizer(f" {word}", add_special_tokens=False)["input_ids"] for word in words]
    windows = batch_of(reader, [short, long]).inputs.passage.views["contextual"]
    assert len(windows.subwords) > 3

    states = model(torch.tensor([[0, *split[0], *split[1], *split[2], 1]])).last_hidden_state[0, 1:-1]
    expected = [chunk.mean(0) for chunk in states.split([len(ids) for ids in split[:3]])]
    torch.testing.assert_close(part(windows)[0, :3], torch.stack(expected))
    for place, ids in enumerate(split):  # Each piece is taken from exactly one window.
        assert windows.subwords[windows.tokens == windows.counts.shape[1] + place].tolist() == ids
    assert not any("contextual" in name for name in reader.state_dict())
