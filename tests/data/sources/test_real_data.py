"""Facts about the real releases. These skip unless `$QA_ZOO_DATA` holds them."""

import pytest

from qa_zoo.data.cache.table import Table
from qa_zoo.data.sources.babi import Babi
from qa_zoo.data.sources.cbt import ChildrensBookTest
from qa_zoo.data.sources.lambada import Lambada, LambadaOpenAI
from qa_zoo.data.sources.mctest import MCTest
from qa_zoo.tasks.cloze.pointer import ClozeTask
from tests.helpers import read

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("source", "options", "sizes"),
    [
        (Lambada, {"rule": "rare_words"}, {"validation": 4869, "test": 5153}),
        (Lambada, {"rule": "rare_words", "subset": "control"}, {"test": 5000}),
        (LambadaOpenAI, {}, {"test": 5153}),
        (ChildrensBookTest, {}, {"validation": 2000, "test": 2500}),
        (Babi, {"task": 19}, {"train": 900, "validation": 100, "test": 1000}),
        (MCTest, {"subset": "mc160"}, {"train": 280, "validation": 120, "test": 240}),
        (MCTest, {}, {"train": 1200, "validation": 200, "test": 600}),
    ],
)
def test_splits_have_their_official_sizes(real_data, source, options, sizes):
    if not (real_data / source.folder).exists():
        pytest.skip(f"needs $QA_ZOO_DATA/{source.folder}")
    assert {split: len(read(source(**options), split)) for split in sizes} == sizes


def test_a_pointing_reader_can_reach_82_6_percent_of_lambada(real_data):
    if not (real_data / "lambada").exists():
        pytest.skip("needs $QA_ZOO_DATA/lambada")
    table = Table.of(read(Lambada(rule="rare_words"), "test"), ClozeTask().featurize)
    assert round(100 * len(table.trainable) / len(table), 1) == 82.6
