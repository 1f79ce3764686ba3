"""Reduce an array as a tree, with the operation as an argument, and check the result with NumPy."""

import operator

import numpy as np

import prelit

SIZE = 1_000_003
WORKGROUP = 256  # a power of two


@prelit.kernel
def reduce_groups(results, data, combine):
    """Leave one result for each work-group, halving the number of partial results at each step."""
    partial = prelit.local_array(WORKGROUP, data.dtype)
    place, group = prelit.local_index(), prelit.group_index()
    partial[place] = data[prelit.global_index()]
    present = len(data) - group * WORKGROUP  # the last group is ragged
    stride = WORKGROUP // 2
    while stride > 0:
        prelit.barrier()
        if place < stride and place + stride < present:
            partial[place] = combine(partial[place], partial[place + stride])
        stride //= 2
    if place == 0:
        results[group] = partial[0]


def reduce(combine, data):
    while len(data) > 1:
        results = np.empty(-(-len(data) // WORKGROUP), data.dtype)
        reduce_groups(results, data, combine, ndrange=len(data), workgroup=WORKGROUP)
        data = results
    return data[0]


def main():
    data = np.random.default_rng(0).random(SIZE, np.float32)
    total, largest = reduce(operator.add, data), reduce(max, data)
    np.testing.assert_allclose(total, data.sum(dtype=np.float64), rtol=1e-5)
    np.testing.assert_equal(largest, data.max())
    print(f"{SIZE:,} numbers: sum {total:.1f}, maximum {largest:.7f}")
    print("The result matches NumPy to within rounding.")


if __name__ == "__main__":
    main()
