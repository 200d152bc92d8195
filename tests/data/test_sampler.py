import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qa_zoo.data.batches import Part
from qa_zoo.data.sampler import BatchNumbers, StepSampler, evaluation_steps, split_by_tokens

LENGTHS = np.random.default_rng(0).integers(1, 500, 2000).astype(np.int32)


def steps(sampler, epoch=0):
    """List the parts of each step of an epoch."""
    size = sampler.accumulate
    numbers = range(epoch * len(sampler), (epoch + 1) * len(sampler))
    return [[sampler.batch(step * size + index) for index in range(size)] for step in numbers]


def rows_of(parts):
    return [row for part in parts if part.weight for row in part.rows.tolist()]


@given(st.integers(1, 200), st.integers(1, 9), st.integers(1, 3), st.integers(1, 4))
def test_ranks_and_accumulation_divide_a_step_without_changing_it(size, batch_size, accumulate, ranks):
    rows = np.arange(size) * 2
    whole = list(map(rows_of, steps(StepSampler(rows, LENGTHS, batch_size * accumulate))))
    assert sorted(row for step in whole for row in step) == rows.tolist()
    shares = [steps(StepSampler(rows, LENGTHS, batch_size, accumulate, 0, rank, ranks)) for rank in range(ranks)]
    for step, *by_rank in zip(whole, *shares, strict=True):
        parts = [part for share in by_rank for part in share if part.weight]
        assert all(len(share[-1].rows) for share in by_rank)
        assert sorted(rows_of(parts)) == sorted(step)
        np.testing.assert_allclose([p.weight / len(p.rows) / ranks / accumulate for p in parts], 1 / len(step))


def test_order_follows_from_seed_and_epoch():
    def order(seed, epoch):
        return list(map(rows_of, steps(StepSampler(np.arange(100), LENGTHS, 8, seed=seed), epoch)))

    assert order(0, 0) == order(0, 0)
    assert order(0, 1) != order(0, 0) != order(1, 0)


def test_an_epoch_goes_on_from_its_position():
    assert list(BatchNumbers(range(5), lambda: (2, 3))) == [13, 14]


def test_batches_hold_little_padding():
    batches = map(rows_of, steps(StepSampler(np.arange(2000), LENGTHS, 20)))
    assert sum(len(rows) * LENGTHS[rows].max() for rows in batches) < 1.05 * LENGTHS.sum()


@given(st.integers(1, 60), st.integers(1, 5000))
def test_a_split_batch_keeps_to_the_budget_and_to_each_rows_weight(size, max_tokens):
    parts = split_by_tokens(Part(np.arange(size), 2.0), LENGTHS, max_tokens)
    assert sorted(rows_of(parts)) == list(range(size))
    assert all(len(part.rows) == 1 or len(part.rows) * LENGTHS[part.rows].max() <= max_tokens for part in parts)
    np.testing.assert_allclose([part.weight / len(part.rows) for part in parts], 2 / size)


@given(st.integers(1, 700))
def test_evaluation_visits_each_row_once(size):
    assert sorted(row for step in evaluation_steps(LENGTHS[:size]) for row in rows_of(step)) == list(range(size))
