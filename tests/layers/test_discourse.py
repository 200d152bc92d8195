import torch

from tests.helpers import batch_of, example, reader_for


def test_discourse_features_and_linked_mentions():
    asked = example('Go, Al," said Bo. Cy left.', '"Stop, Cy and ___')
    reader = reader_for([asked], "model=gated_attention")
    batch = batch_of(reader, [asked]).inputs
    hot = reader.discourse(batch.passage, batch.question)[0, :16].split(reader.discourse.levels.tolist(), 1)
    quoted, quotations, sentences, _, others, last, _, speaker, voices = (
        "".join(map(str, f.argmax(1).tolist())) for f in hot
    )
    # go , al , '' said bo . cy left . `` stop , cy and
    assert (quoted, quotations, sentences) == ("1111000000011111", "1111111111100000", "2222222111000000")
    assert (others, last) == ("0202000110100210", "1010111001111111")
    assert (speaker[6], speaker[8], voices[2], voices[6], voices[8]) == ("1", "0", "1", "2", "3")

    states, link = torch.randn(*batch.mentions.shape, 256), reader.mentions[0]
    linked, share = link(states, batch.passage)[0], link.share.sigmoid()
    torch.testing.assert_close(linked[8], states[0, 8] + share * (states[0, 14] - states[0, 8]) / 2)
    torch.testing.assert_close(linked[6], states[0, 6])
