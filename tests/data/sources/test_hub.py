"""Every data set that has a hub id, through the real client: from a local server, and then offline."""

import json
import os
import sys
from pathlib import Path

import pytest
import yaml

from qa_zoo.config.compose import choices, option
from qa_zoo.data.conceptnet.graph import HUB as CONCEPTNET
from tests.e2e.processes import run_command
from tests.helpers import write, write_rows
from tests.hub_server import branch_folder, serving

ON_THE_HUB = {name: node for name in choices("data") if (node := option("data", name)["data"]).get("hub")}
TEXT, ASKED = "Ada met Bo and Bo met Ada", {"question": "Who met Bo?"}
SQUAD = ASKED | {"id": "1", "title": "T", "context": TEXT, "answers": {"text": ["Ada"], "answer_start": [0]}}
TOKENS = {"tokens": ["Ada"]}

# Each repository's configuration, and a row whose answer is Ada.
ROWS = {
    "rajpurkar/squad": ("plain_text", SQUAD),
    "rajpurkar/squad_v2": ("squad_v2", SQUAD),
    "Muennighoff/babi": ("default", ASKED | {"passage": TEXT, "answer": "Ada", "task": 1}),
    "stanfordnlp/snli": ("plain_text", {"premise": TEXT, "hypothesis": "Ada", "label": 0}),
    "cimec/lambada": ("plain_text", {"text": TEXT}),
    "EleutherAI/lambada_openai": ("en", {"text": TEXT}),
    "QAngaroo/wiki_hop": ("original", ASKED | {"id": "1", "answer": "Ada", "candidates": ["Ada"], "supports": [TEXT]}),
    "deepmind/narrativeqa": ("default", {"document": {"summary": TOKENS}, "question": TOKENS, "answers": [TOKENS]}),
    "hotpotqa/hotpot_qa": (
        "distractor",
        ASKED
        | {"id": "1", "answer": "Ada", "type": "bridge", "context": {"title": ["T"], "sentences": [[TEXT]]}}
        | {"supporting_facts": {"title": ["T"], "sent_id": [0]}},
    ),
    "sagnikrayc/mctest": (
        "mc500",
        ASKED | {"story": TEXT, "answer_options": dict.fromkeys("ABCD", "Ada"), "answer": "A"},
    ),
    "microsoft/wiki_qa": ("default", ASKED | {"question_id": "1", "document_title": "T", "answer": "Ada", "label": 1}),
    "abisee/cnn_dailymail": ("3.0.0", {"id": "1", "article": TEXT, "highlights": "Ada"}),
    "cam-cst/cbt": ("NE", {"sentences": [TEXT], "question": "XXXXX left", "answer": "Ada", "options": ["Ada", "Bo"]}),
    CONCEPTNET: ("conceptnet5", {"arg1": "/c/en/dog", "rel": "/r/IsA", "arg2": "/c/en/pet", "weight": 1.0}),
}

READ_ALL = """
import json, sys, datasets
from collections import Counter
from qa_zoo.config.compose import compose
from qa_zoo.data.conceptnet import Graph
from qa_zoo.data.corpus import Corpus

datasets.config.USE_PARQUET_EXPORT = False  # That would ask a second server.
found = {"conceptnet": len(Graph.find().keys)}
for name in sys.argv[1:]:
    corpus = Corpus.from_config(compose([f"data={name}"])["data"])
    split = "validation" if corpus.source.has("validation") else "test"
    found[name] = next(corpus.examples(split, Counter())).answers[0].text, corpus.source.fingerprint(split)
print(json.dumps(found))
"""


def publish(root):
    branches = {node["hub"]: node.get("revision") for node in ON_THE_HUB.values()}
    for repository, (config, row) in ROWS.items():
        folder, splits = (
            branch_folder(root, repository, branches.get(repository) or "main"),
            ("train", "validation", "test"),
        )
        for split in splits:
            write_rows(folder / config / split / "0000.parquet", [row])
        if not branches.get(repository):
            files = [{"split": split, "path": f"{config}/{split}/*"} for split in splits]
            write(
                folder / "README.md",
                f"---\n{yaml.dump({'configs': [{'config_name': config, 'data_files': files}]})}---\n",
            )


@pytest.mark.slow
def test_each_is_fetched_and_then_opens_offline():
    publish(root := Path("server").absolute())
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HF_HOME": "hf", "HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}

    def read_all(**settings):
        return json.loads(
            run_command("-c", READ_ALL, *ON_THE_HUB, command=[sys.executable], env=environment | settings).stdout
        )

    with serving(root) as address:
        online = read_all(HF_ENDPOINT=address, QA_ZOO_CACHE="first")
    assert read_all(HF_ENDPOINT=address, QA_ZOO_CACHE="second", HF_HUB_OFFLINE="1") == online
    assert online.pop("conceptnet") == 2
    assert {name: answer.strip(" .") for name, (answer, _) in online.items()} == dict.fromkeys(ON_THE_HUB, "Ada")
