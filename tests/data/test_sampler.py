import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qa_zoo.data.sampler import Cycle, MixedSampler, TrainingSampler, evaluation_steps

LENGTHS = np.random.default_rng(0).integers(1, 500, 2000).astype(np.int32)


def steps(sampler):
    return [[row for part in step for row in part.rows.tolist()] for step in sampler]


@given(st.integers(1, 200), st.integers(1, 9), st.integers(1, 3), st.integers(1, 4))
def test_ranks_and_accumulation_divide_a_step_without_changing_it(size, batch_size, accumulate, ranks):
    rows = np.arange(size) * 2
    whole = steps(TrainingSampler(rows, LENGTHS, batch_size * accumulate))
    assert sorted(row for step in whole for row in step) == rows.tolist()
    shares = [list(TrainingSampler(rows, LENGTHS, batch_size, accumulate, rank=r, ranks=ranks)) for r in range(ranks)]
    for step, *by_rank in zip(whole, *shares, strict=True):
        parts = [part for share in by_rank for part in share if part.weight]
        assert all(by_rank)
        assert sorted(row for part in parts for row in part.rows) == sorted(step)
        np.testing.assert_allclose([part.weight / len(part.rows) / ranks for part in parts], 1 / len(step))


def test_order_follows_from_seed_and_epoch():
    def order(seed, epoch):
        sampler = TrainingSampler(np.arange(100), LENGTHS, 8, seed=seed)
        sampler.set_epoch(epoch)
        return steps(sampler)

    assert order(0, 0) == order(0, 0)
    assert order(0, 1) != order(0, 0) != order(1, 0)


@given(st.integers(0, 40))
def test_resuming_yields_what_was_left(taken):
    def run(first_step):
        sampler = TrainingSampler(np.arange(100), LENGTHS, 8, first_step=first_step)
        for epoch in range(sampler.epoch, 4):
            sampler.set_epoch(epoch)
            yield from ((step[0].rows.tolist(), step[0].seed) for step in sampler)

    assert list(run(taken)) == list(run(0))[taken:]


def test_batches_hold_little_padding():
    padded = sum(len(step) * LENGTHS[step].max() for step in steps(TrainingSampler(np.arange(2000), LENGTHS, 20)))
    assert padded < 1.05 * LENGTHS.sum()


@given(st.integers(1, 700), st.integers(1, 5))
def test_evaluation_visits_each_row_once(size, ranks):
    shares = [steps(evaluation_steps(LENGTHS[:size], rank, ranks)) for rank in range(ranks)]
    assert all(shares)
    assert sorted(row for share in shares for step in share for row in step) == list(range(size))


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 30)), min_size=1, max_size=3), st.integers(0, 20))
def test_each_task_of_a_mix_takes_its_own_steps_in_its_share_of_turns(tasks, taken):
    samplers = {str(task): TrainingSampler(np.arange(size), LENGTHS, 4) for task, (_, size) in enumerate(tasks)}
    cycle = Cycle.of(list(samplers), ":".join(str(share) for share, _ in tasks))
    mixed = MixedSampler(samplers, cycle, first_step=taken)
    run = [mixed.step(number) for number in range(5 * len(cycle))]
    for name, sampler in samplers.items():
        own = steps(step for task, step in run if task == name)
        assert own == steps(map(sampler.step, range(5 * cycle.shares[name])))
    assert steps([next(iter(mixed))[1]]) == steps([mixed.step(taken)[1]])
