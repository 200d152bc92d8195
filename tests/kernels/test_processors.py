"""The CPU kernels on other processors, without oneDNN, without a place to cache them, and after a fork."""

import multiprocessing
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import pytest
import torch

import qa_zoo
from qa_zoo.kernels.cpu.launch import Kernel
from qa_zoo.layers.linear import Linear
from qa_zoo.layers.recurrence import BiGRU
from tests.helpers import ROOT

QUESTION = {"passage": "Mary went to the garden.", "question": "Where is Mary?"}


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs the code that it compiles for generic x86")
def test_every_kernel_runs_on_generic_x86_and_compiles_for_arm(tmp_path):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.kernels.cross_compile"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    assert result.stdout.split() == ["apple-m1", "8", "neoverse-n1", "8"]


def test_without_onednn_no_product_becomes_a_convolution(monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    inputs = torch.randn(32, 64, 128)
    with torch.profiler.profile() as profile:
        BiGRU(128, 128)(inputs, torch.full((32,), 64)).states.sum().backward()
        with torch.no_grad():
            Linear(128, 128)(inputs)
    assert not [event.name for event in profile.events() if "conv" in event.name or "mkldnn" in event.name]


def test_a_kernel_is_compiled_though_it_cannot_be_cached(monkeypatch):
    def fill(values):
        for index in numba.prange(len(values)):
            values[index] = index

    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    Kernel(fill).serial(values := torch.zeros(3).numpy())
    assert values.tolist() == [0, 1, 2]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_answers_after_its_parent_has(trained):
    model, context = qa_zoo.load(trained.path, "cpu"), multiprocessing.get_context("fork")
    expected, answers = model.answer(**QUESTION), context.Queue()
    worker = context.Process(target=lambda: answers.put(model.answer(**QUESTION).probability), daemon=True)
    worker.start()
    assert answers.get(timeout=120) == pytest.approx(expected.probability, abs=1e-5)


def test_several_threads_may_answer_at_once(trained):
    model = qa_zoo.load(trained.path, "cpu")
    with ThreadPoolExecutor(4) as pool:
        assert {found.answer for found in pool.map(lambda _: model.answer(**QUESTION), range(16))} == {"garden"}
