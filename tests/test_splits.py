import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from slimheads.packing.splits import TEST, TRAIN, VALIDATION, SplitOptions, split
from slimheads.sources.examples import Example
from slimheads.watcher import SILENT

# Content, group and class, from few enough values that they collide.
rows = st.lists(
    st.tuples(st.integers(0, 60), st.none() | st.sampled_from("abcdefghijkl"), st.integers(0, 8)),
    min_size=1,
    max_size=60,
)


def parts_of(rows, options, pinned=()):
    examples = [Example("", None, (str(label),), group=group) for _, group, label in rows]
    return split(
        examples, np.array([row[0] for row in rows]), np.array([[row[2]] for row in rows]), options, pinned, SILENT
    )


@given(rows, st.integers(0, 99))
def test_copies_and_groups_share_a_part_and_every_class_trains(rows, seed):
    parts, _ = parts_of(rows, SplitOptions(seed, 0.4, 0.4))
    for column in (0, 1):
        placed = {(row[column], part) for row, part in zip(rows, parts, strict=True) if row[column] is not None}
        assert len(placed) == len(dict(placed))
    assert {row[2] for row, part in zip(rows, parts, strict=True) if part == TRAIN} == {row[2] for row in rows}


@given(rows, rows, st.integers(0, 99))
def test_more_data_never_moves_a_training_example_out(first, more, seed):
    before, pinned = parts_of(first, SplitOptions(seed, 0.4, 0.4))
    after, _ = parts_of(more + first, SplitOptions(seed, 0.4, 0.4), pinned)
    assert (after[len(more) :][before == TRAIN] == TRAIN).all()


def test_held_out_parts_get_a_tenth_and_about_5000_at_most():
    small, large = (
        parts_of([(number, None, 0) for number in range(count)], SplitOptions())[0] for count in (20_000, 80_000)
    )
    for part in (VALIDATION, TEST):
        assert 1850 < (small == part).sum() < 2150 and 4750 < (large == part).sum() < 5250
    assert (large[:20_000][small == TRAIN] == TRAIN).all()
