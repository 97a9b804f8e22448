import numpy as np

from indexer.models.segments.naming import SegmentNames

WEIGHTS = np.random.default_rng(0).dirichlet([0.2] * 6, 300).astype(np.float32)
FIRST_NAMES = SegmentNames().assign_successors(WEIGHTS[:, :0], WEIGHTS[:, :3])


def test_ids_and_slots_follow_reordered_segments():
    assert (FIRST_NAMES.ids, FIRST_NAMES.slots) == (["s1", "s2", "s3"], [0, 1, 2])
    names = FIRST_NAMES.assign_successors(WEIGHTS[:, :3], WEIGHTS[:, [2, 0, 1]])
    assert (names.ids, names.slots) == (["s3", "s1", "s2"], [2, 0, 1])


def test_retired_id_is_never_reused_and_its_slot_is_unused_for_one_refit():
    second = FIRST_NAMES.assign_successors(WEIGHTS[:, :3], WEIGHTS[:, [0, 1, 3]])
    third = second.assign_successors(WEIGHTS[:, [0, 1, 3]], WEIGHTS[:, [0, 1, 4]])
    assert (second.ids, second.slots) == (["s1", "s2", "s4"], [0, 1, 3])
    assert (third.ids, third.slots) == (["s1", "s2", "s5"], [0, 1, 2])


def test_all_ids_are_new_without_common_users():
    assert FIRST_NAMES.assign_successors(WEIGHTS[:0, :3], WEIGHTS[:0, :2]).ids == ["s4", "s5"]
