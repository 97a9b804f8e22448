import numpy as np
import pytest
from scipy.sparse import random_array

from indexer.models.categories.sparse_product import multiply_sparse_dense


@pytest.mark.parametrize("seed", range(20))
def test_multiply_sparse_dense_matches_dense_product(seed):
    rng = np.random.default_rng(seed)
    row_count, column_count, category_count = rng.integers(1, 40, 3)
    sparse = random_array((row_count, column_count), density=seed % 4 / 4, format="csr", rng=rng)
    right, left = (
        rng.normal(size=(category_count, column_count)).T,
        rng.normal(size=(row_count, 2 * category_count))[:, ::2],
    )
    np.testing.assert_allclose(multiply_sparse_dense(sparse, right), sparse.toarray() @ right, atol=1e-4)
    np.testing.assert_allclose(
        multiply_sparse_dense(sparse, left, transposed=True), sparse.toarray().T @ left, atol=1e-4
    )


def test_multiply_sparse_dense_with_mismatched_shapes_raises_value_error():
    with pytest.raises(ValueError, match="3 columns by 2 rows"):
        multiply_sparse_dense(random_array((2, 3), format="csr"), np.ones((2, 1)))
