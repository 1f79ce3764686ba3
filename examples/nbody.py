"""Move bodies under each other's gravity, and check the result with NumPy."""

import math
from dataclasses import dataclass

import numpy as np

import prelit

BODIES = 500
STEPS = 5
TIME_STEP = 0.01
SOFTENING = 0.01  # keeps the force finite at distance zero, so a body need not skip itself


@dataclass
class Vector:
    x: float
    y: float
    z: float

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other):
        return Vector(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor):
        return Vector(self.x * factor, self.y * factor, self.z * factor)

    def dot(self, other):
        return self.x * other.x + self.y * other.y + self.z * other.z


def load(vectors, i):
    return Vector(vectors[0, i], vectors[1, i], vectors[2, i])


@prelit.kernel
def accelerate(velocities, positions, masses, time_step):
    i = prelit.global_index()
    here = load(positions, i)
    pull = Vector(0.0, 0.0, 0.0)
    for j in range(len(masses)):
        offset = load(positions, j) - here
        square = offset.dot(offset) + SOFTENING
        pull = pull + offset * (masses[j] / (square * math.sqrt(square)))
    velocity = load(velocities, i) + pull * time_step
    velocities[0, i], velocities[1, i], velocities[2, i] = velocity.x, velocity.y, velocity.z


def accelerate_with_numpy(velocities, positions, masses, time_step):
    offsets = positions[:, None, :] - positions[:, :, None]
    squares = (offsets**2).sum(axis=0) + SOFTENING
    velocities += time_step * (offsets * masses / squares**1.5).sum(axis=2)


def simulate(step, positions, masses, **launch):
    positions, velocities = positions.copy(), np.zeros_like(positions)
    for _ in range(STEPS):
        step(velocities, positions, masses, TIME_STEP, **launch)
        positions += TIME_STEP * velocities
    return velocities


def main():
    random = np.random.default_rng(0)
    positions = random.standard_normal((3, BODIES), np.float32)
    masses = random.random(BODIES, np.float32) / BODIES
    velocities = simulate(accelerate, positions, masses, ndrange=BODIES)
    expected = simulate(accelerate_with_numpy, positions, masses)
    np.testing.assert_allclose(velocities, expected, rtol=1e-4, atol=1e-7)
    energy = (masses * velocities**2).sum() / 2
    print(f"{BODIES} bodies after {STEPS} steps: kinetic energy {energy:.3e}")
    print("The result matches NumPy to within rounding.")


if __name__ == "__main__":
    main()
