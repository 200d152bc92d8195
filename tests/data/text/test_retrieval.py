import pytest

from qa_zoo.data.text.retrieval import BM25


@pytest.mark.parametrize(
    ("question", "found", "other"),
    [
        ("부산은 어디?", "유나는 부산에서 태어났다.", "부모는 대구로 갔다."),
        ("책은?", "그는 책을 샀다.", "책상이 크다."),
        ("1990년은?", "1990년에 태어났다.", "비가 왔다."),
        ("Van nerede?", "Ali Van'da doğdu.", "Ali evde."),
        ("école", "Il va à l'école.", "Il voit l'église."),
        ("أين القاهرة", "ولد بالقاهرة", "ولد بدمشق"),
        ("ירושלים", "גר בירושלים", "גר בחיפה"),
        ("Who built mills?", "Ann builds a millstone.", "Who is he?"),
    ],
)
def test_a_noun_is_found_whatever_is_written_onto_it(question, found, other):
    scores = BM25([other, found]).scores(question)
    assert scores[0] == 0 < scores[1]
