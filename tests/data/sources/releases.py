"""Tiny data in the layouts of SQuAD's and HotpotQA's releases."""

import json

PARAGRAPHS = {
    "The  mill was built in 1817 by Ann Reed.": [("a", "Who built the mill?", "Ann Reed", 32)],
    "Ann Reed sold flour. The mill burned.": [("b", "What did Reed sell?", "flour", 3)],
    "Ann Reeds grow by the mill pond.": [("c", "What grows by the pond?", "Reeds", 4)],
    "Cats sleep.": [("d", "Who sleeps?", "Cats", 0)],
}
HOTPOT = {
    "_id": "h",
    "question": "Where does Al live?",
    "answer": "Kent",
    "type": "bridge",
    "context": [["Al", ["Al is a cook.", "", " He lives in Kent.", "So what."]], ["Void", []]],
    "supporting_facts": [["Al", 2], ["Al", 902], ["Elsewhere", 0]],
}


def squad_release(paragraphs=PARAGRAPHS):
    def question(id, text, answer, start):
        return {"id": id, "question": text, "answers": [{"text": answer, "answer_start": start}] * bool(answer)}

    listed = [{"context": context, "qas": [question(*one) for one in own]} for context, own in paragraphs.items()]
    return json.dumps({"version": "1.1", "data": [{"title": "Mill", "paragraphs": listed}]})
