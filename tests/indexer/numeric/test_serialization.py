import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from indexer.numeric.serialization import deserialize_arrays, serialize_arrays

ARRAYS = hnp.arrays(
    st.sampled_from(["u1", "i4", "f4", "f8", "?", "S3"]), hnp.array_shapes(min_dims=0, max_dims=3, min_side=0)
)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.dictionaries(st.text(), ARRAYS, max_size=4), st.text())
def test_serialization_round_trips_transposed_arrays(arrays, note):
    arrays = {name: array.T for name, array in arrays.items()}
    restored, metadata = deserialize_arrays(serialize_arrays(arrays, {"note": note}))
    assert metadata == {"note": note}
    assert list(restored) == list(arrays)
    for name, array in arrays.items():
        np.testing.assert_array_equal(restored[name], array, strict=True)
        assert restored[name].flags.aligned
        assert not restored[name].flags.writeable


def test_serialization_of_object_array_raises_type_error():
    with pytest.raises(TypeError, match="names"):
        serialize_arrays({"names": np.array([None])})
