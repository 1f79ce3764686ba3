"""Multiply matrices directly and through tiles in local memory, and check both with NumPy."""

import numpy as np

import prelit

ROWS, INNER, COLUMNS = 200, 150, 250
TILE = 16


@prelit.kernel
def matmul_naive(product, left, right):
    row, column = prelit.global_index()
    total = 0.0  # weak, so the sum takes the dtype of the matrices
    for k in range(left.shape[1]):
        total += left[row, k] * right[k, column]
    product[row, column] = total


def element_or_zero(matrix, row, column):
    rows, columns = matrix.shape
    return matrix[row, column] if row < rows and column < columns else 0


@prelit.kernel
def matmul_tiled(product, left, right):
    """Each work-group loads a tile of either matrix once, and uses every element TILE times."""
    left_tile = prelit.local_array((TILE, TILE), left.dtype)
    right_tile = prelit.local_array((TILE, TILE), right.dtype)
    row, column = prelit.global_index()
    i, j = prelit.local_index()
    total = 0.0
    for start in range(0, left.shape[1], TILE):
        left_tile[i, j] = element_or_zero(left, row, start + j)
        right_tile[i, j] = element_or_zero(right, start + i, column)
        prelit.barrier()
        for k in range(TILE):
            total += left_tile[i, k] * right_tile[k, j]
        prelit.barrier()
    if row < product.shape[0] and column < product.shape[1]:
        product[row, column] = total


def main():
    random = np.random.default_rng(0)
    left = random.random((ROWS, INNER), np.float32)
    right = random.random((INNER, COLUMNS), np.float32)

    product = np.zeros((ROWS, COLUMNS), np.float32)
    matmul_naive(product, left, right, ndrange=product.shape)
    np.testing.assert_allclose(product, left @ right, rtol=1e-5)

    # Whole tiles: items past the edge of the product still help to load.
    padded = tuple(size + -size % TILE for size in product.shape)
    product = np.zeros((ROWS, COLUMNS), np.float32)
    matmul_tiled(product, left, right, ndrange=padded, workgroup=(TILE, TILE))
    np.testing.assert_allclose(product, left @ right, rtol=1e-5)
    print("The result matches NumPy to within rounding.")


if __name__ == "__main__":
    main()
