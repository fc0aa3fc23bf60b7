import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evallake.providers.hf.batching import TokenBudget


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 300), max_size=80), st.integers(1, 2000), st.integers(1, 20))
def test_groups_hold_each_position_once_and_keep_to_the_budget(lengths, tokens, items):
    groups = list(TokenBudget(tokens, items).groups(lengths))
    order = [at for group in groups for at in group]
    assert sorted(order) == list(range(len(lengths)))
    assert [lengths[at] for at in order] == sorted(lengths, reverse=True)
    for group in groups:
        assert len(group) <= items
        assert len(group) == 1 or len(group) * lengths[group[0]] <= tokens


@pytest.mark.parametrize(
    "error", [MemoryError(), RuntimeError("CUDA out of memory."), RuntimeError("can't allocate memory: 9 GB")]
)
def test_a_lack_of_memory_halves_this_batch_and_those_after_it(error):
    sizes = []

    def double(items):
        sizes.append(len(items))
        if len(items) > 4:
            raise error
        return [2 * item for item in items]

    assert TokenBudget(160, 100).map(double, range(40), [10] * 40) == list(range(0, 80, 2))
    assert [size for size in sizes if size > 4] == [16, 8]


def test_other_errors_leave_the_budget_alone():
    def fail(items):
        raise RuntimeError("index out of range")

    budget = TokenBudget(160, 100)
    with pytest.raises(RuntimeError, match="index"):
        budget.map(fail, range(4), [10] * 4)
    assert budget.tokens == 160
