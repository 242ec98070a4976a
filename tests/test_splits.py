import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from slimheads.core.watcher import SILENT
from slimheads.data.options import SplitOptions
from slimheads.data.packing.splits import NEW, TEST, TRAIN, VALIDATION, Candidates, assign
from slimheads.data.sources.examples import Example

# Content, group and class, from few enough values that they collide.
rows = st.lists(
    st.tuples(st.integers(0, 60), st.none() | st.sampled_from("abcdefghijkl"), st.integers(0, 8)),
    min_size=1,
    max_size=60,
)


def assigned(rows, options, earlier=None, similar=None):
    examples = [Example("", None, (str(label),), groups=(group,) if group else ()) for _, group, label in rows]
    digests, classes = np.array([row[0] for row in rows]), np.array([[row[2]] for row in rows])
    similar = np.arange(len(rows)) if similar is None else np.array(similar)
    earlier = np.full(len(rows), NEW) if earlier is None else earlier
    return assign(Candidates(examples, digests, classes, similar, earlier), options, SILENT)


@given(rows, st.integers(0, 99))
def test_copies_and_groups_share_a_split_and_every_class_trains(rows, seed):
    splits = assigned(rows, SplitOptions(seed, 0.4, 0.4)).splits
    for column in (0, 1):
        placed = {(row[column], split) for row, split in zip(rows, splits, strict=True) if row[column] is not None}
        assert len(placed) == len(dict(placed))
    assert {row[2] for row, split in zip(rows, splits, strict=True) if split == TRAIN} == {row[2] for row in rows}


@given(rows, rows, st.integers(0, 99), st.integers(1, 30))
def test_neither_more_data_nor_other_groups_move_a_training_example_out(first, more, seed, kinds):
    before = assigned(first, SplitOptions(seed, 0.4, 0.4)).splits
    earlier, similar = np.r_[np.full(len(more), NEW), before], np.arange(len(more + first)) % kinds
    after = assigned(more + first, SplitOptions(seed, 0.4, 0.4), earlier, similar).splits
    assert (after[len(more) :][before == TRAIN] == TRAIN).all()


def test_held_out_splits_get_a_tenth_and_about_5000_at_most():
    small, large = (assigned([(n, None, 0) for n in range(count)], SplitOptions()).splits for count in (20_000, 80_000))
    for split in (VALIDATION, TEST):
        assert 1850 < (small == split).sum() < 2150
        assert 4750 < (large == split).sum() < 5250
    assert (large[:20_000][small == TRAIN] == TRAIN).all()


def test_large_groups_do_not_drain_the_held_out_splits():
    splits = assigned([(n, None, 0) for n in range(12_000)], SplitOptions(), similar=np.arange(12_000) // 6).splits
    assert 0.08 < (splits == TEST).mean() < 0.12
    assert (splits.reshape(-1, 6).std(axis=1) == 0).all()


@given(st.integers(0, 99))
def test_a_dozen_groups_fill_every_split(seed):
    assert set(assigned([(n, f"lot{n % 12}", 0) for n in range(48)], SplitOptions(seed)).splits) == {0, 1, 2}


def test_likeness_marks_examples_of_other_lots_but_never_joins_the_lots():
    # Each lot's last example resembles the next lot's first.
    result = assigned([(n, f"lot{n // 5}", 0) for n in range(100)], SplitOptions(), similar=(np.arange(100) + 1) // 2)
    marked = np.flatnonzero(result.near_copy_of >= 0)
    assert len(set(result.groups)) == 20
    assert len(marked)
    assert (result.splits[result.near_copy_of[marked]] == TRAIN).all()
