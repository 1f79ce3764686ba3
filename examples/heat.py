"""Solve the heat equation on a square plate with one hot edge, and check the result with NumPy."""

import numpy as np

import prelit

SIZE = 256
STEPS = 200
RATE = 0.2  # diffusivity * dt / dx**2; the scheme is stable up to 0.25


@prelit.kernel
def diffuse(new, old, rate):
    row, column = prelit.global_index()
    i, j = row + 1, column + 1  # the range covers the interior: the edges keep their temperature
    neighbours = old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1]
    new[i, j] = old[i, j] + rate * (neighbours - 4 * old[i, j])


def solve(plate, steps):
    old, new = plate.copy(), plate.copy()
    rows, columns = plate.shape
    for _ in range(steps):
        diffuse(new, old, RATE, ndrange=(rows - 2, columns - 2))
        old, new = new, old
    return old


def solve_with_numpy(plate, steps):
    plate = plate.copy()
    interior = plate[1:-1, 1:-1]
    for _ in range(steps):
        neighbours = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        interior += RATE * (neighbours - 4 * interior)
    return plate


def main():
    plate = np.full((SIZE, SIZE), 20.0, np.float32)
    plate[0] = 100.0
    result = solve(plate, STEPS)
    if not np.array_equal(result, solve_with_numpy(plate, STEPS)):
        raise SystemExit("the kernel and NumPy disagree")
    print(f"{SIZE} x {SIZE} plate after {STEPS} steps: mean temperature {result.mean():.3f}")
    print("The result matches NumPy bit for bit.")


if __name__ == "__main__":
    main()
