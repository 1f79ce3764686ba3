"""Transpose a matrix directly and through tiles in local memory, and check both with NumPy."""

import numpy as np

import prelit

SHAPE = (500, 700)
TILE = 16


@prelit.kernel
def transpose_naive(target, source):
    row, column = prelit.global_index()
    target[column, row] = source[row, column]


@prelit.kernel
def transpose_tiled(target, source):
    """Read and write global memory along rows; only the tile is read by columns."""
    # The extra column keeps a GPU's column reads in different memory banks.
    tile = prelit.local_array((TILE, TILE + 1), source.dtype)
    i, j = prelit.local_index()
    group_row, group_column = prelit.group_index()
    top, left = group_row * TILE, group_column * TILE
    rows, columns = source.shape
    if top + i < rows and left + j < columns:
        tile[i, j] = source[top + i, left + j]
    prelit.barrier()
    if left + i < columns and top + j < rows:
        target[left + i, top + j] = tile[j, i]


def main():
    source = np.random.default_rng(0).random(SHAPE, np.float32)

    target = np.zeros(SHAPE[::-1], np.float32)
    transpose_naive(target, source, ndrange=SHAPE)
    np.testing.assert_array_equal(target, source.T)

    # Whole tiles: an item with nothing to read may still have something to write.
    padded = tuple(size + -size % TILE for size in SHAPE)
    target = np.zeros(SHAPE[::-1], np.float32)
    transpose_tiled(target, source, ndrange=padded, workgroup=(TILE, TILE))
    np.testing.assert_array_equal(target, source.T)
    print("The result matches NumPy bit for bit.")


if __name__ == "__main__":
    main()
