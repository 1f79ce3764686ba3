"""Count bytes with atomics on local memory, and check the result with NumPy."""

import numpy as np

import prelit

SIZE = 1_000_003
BINS = 256
GROUPS, WORKGROUP = 12, 64


@prelit.kernel
def histogram(counts, data):
    """Each work-group counts on its own, so that few atomics contend for global memory."""
    partial = prelit.local_array(len(counts), np.int32)
    place, size = prelit.local_index(), prelit.workgroup_size()
    for k in range(place, len(counts), size):
        partial[k] = 0
    prelit.barrier()
    for i in range(prelit.global_index(), len(data), prelit.ndrange()):
        prelit.atomic_add(partial, data[i], 1)
    prelit.barrier()
    for k in range(place, len(counts), size):
        prelit.atomic_add(counts, k, partial[k])


def main():
    data = np.random.default_rng(0).binomial(BINS - 1, 0.4, SIZE).astype(np.uint8)
    counts = np.zeros(BINS, np.int32)
    histogram(counts, data, ndrange=GROUPS * WORKGROUP, workgroup=WORKGROUP)
    np.testing.assert_array_equal(counts, np.bincount(data, minlength=BINS))
    print(f"The commonest of {SIZE:,} bytes is {counts.argmax()}.")
    print("The result matches NumPy bit for bit.")


if __name__ == "__main__":
    main()
