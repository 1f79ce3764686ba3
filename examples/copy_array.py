"""The smallest kernel: copy an array of any rank and dtype, and check the result with NumPy."""

import numpy as np

import prelit


@prelit.kernel
def copy(target, source):
    index = prelit.global_index()  # an int for a 1-D range, else a tuple
    target[index] = source[index]


def main():
    random = np.random.default_rng(0)
    vector = random.random(100_003, np.float32)
    volume = random.integers(0, 256, (30, 50, 70), np.uint8)
    for source in (vector, volume):
        target = np.zeros_like(source)
        copy(target, source, ndrange=source.shape)
        np.testing.assert_array_equal(target, source)
    print("The result matches NumPy bit for bit.")


if __name__ == "__main__":
    main()
