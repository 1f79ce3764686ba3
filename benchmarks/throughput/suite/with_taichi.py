"""The suite for Taichi on the CPU, without fast math or bounds checks.

Taichi has no work-groups there, so its histogram and its tiled product are written as for Numba.
"""

from functools import partial

import numpy as np
import taichi as ti

from benchmarks.throughput.suite.problems import (
    B1,
    B2,
    B3,
    B4,
    B5,
    BINS,
    COURANT,
    CUTOFF,
    DENSITY,
    EAST,
    ITERATIONS,
    NORTH,
    RATE,
    RELAXATION,
    SOFTENING,
    VOLATILITY,
    WEIGHTS,
    WINDOW,
    P,
)

TILE = 64
HISTOGRAMS = 16
Array = ti.types.ndarray()


def saxpy(y: Array, a: float, x: Array):
    for i in y:
        y[i] = a * x[i] + y[i]


def stencil_2d(out: Array, u: Array):
    for i in range(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            out[i, j] = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]


def stencil_3d(out: Array, u: Array):
    for i, j in ti.ndrange((1, u.shape[0] - 1), (1, u.shape[1] - 1)):
        for k in range(1, u.shape[2] - 1):
            around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
            out[i, j, k] = around + u[i, j, k - 1] + u[i, j, k + 1] - 6 * u[i, j, k]


def transpose(out: Array, a: Array):
    for i, j in out:
        out[i, j] = a[j, i]


def total(out: Array, x: Array):
    own = 0.0
    for i in x:
        own += x[i]
    out[0] = own


def histogram(counts: Array, x: Array, parts: Array):
    ti.loop_config(block_dim=1)
    for part in range(HISTOGRAMS):
        length = x.shape[0] // HISTOGRAMS
        for i in range(part * length, (part + 1) * length):
            number = int(x[i] * BINS)
            parts[part, number] = parts[part, number] + 1  # `+=` would be atomic
    for part, number in parts:
        counts[number] += parts[part, number]
        parts[part, number] = 0


def n_body(acceleration: Array, x: Array, y: Array, z: Array, mass: Array):
    for i in mass:
        xi, yi, zi = x[i], y[i], z[i]
        ax = ay = az = 0.0
        for j in range(mass.shape[0]):
            dx, dy, dz = x[j] - xi, y[j] - yi, z[j] - zi
            squared = dx * dx + dy * dy + dz * dz + SOFTENING
            pull = mass[j] / (squared * ti.sqrt(squared))
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
        acceleration[0, i], acceleration[1, i], acceleration[2, i] = ax, ay, az


@ti.func
def normal(d):
    k = 1 / (1 + P * abs(d))
    tail = DENSITY * ti.exp(-0.5 * d * d) * k * (B1 + k * (B2 + k * (B3 + k * (B4 + k * B5))))
    return 1 - tail if d > 0 else tail


def black_scholes(call: Array, price: Array, strike: Array, years: Array):
    for i in call:
        s, k, t = price[i], strike[i], years[i]
        spread = VOLATILITY * ti.sqrt(t)
        d = (ti.log(s / k) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * t) / spread
        call[i] = s * normal(d) - k * ti.exp(-RATE * t) * normal(d - spread)


def mandelbrot(counts: Array, xs: Array, ys: Array):
    for row, column in counts:
        cx, cy = xs[column], ys[row]
        x = y = 0.0
        count = 0
        while count < ITERATIONS and x * x + y * y <= 4:
            x, y = x * x - y * y + cx, 2 * x * y + cy
            count += 1
        counts[row, column] = count


def matmul(c: Array, a: Array, b: Array):
    for i, j in c:
        own = 0.0
        for k in range(a.shape[1]):
            own += a[i, k] * b[k, j]
        c[i, j] = own


def tiled_matmul(c: Array, a: Array, b: Array):
    for i, j in c:
        c[i, j] = 0
    ti.loop_config(block_dim=1)
    for band in range(c.shape[0] // TILE):
        for tile, row, step in ti.ndrange(a.shape[1] // TILE, TILE, TILE):
            i, k = band * TILE + row, tile * TILE + step
            factor = a[i, k]
            for j in range(c.shape[1]):
                c[i, j] = c[i, j] + factor * b[k, j]


def sparse_product(y: Array, starts: Array, columns: Array, values: Array, x: Array):
    for row in y:
        own = 0.0
        for entry in range(starts[row], starts[row + 1]):
            own += values[entry] * x[columns[entry]]
        y[row] = own


def moving_variance(out: Array, x: Array):
    for row in range(x.shape[0]):
        running = squares = 0.0
        for j in range(x.shape[1]):
            running += x[row, j]
            squares += x[row, j] * x[row, j]
            if j >= WINDOW:
                running -= x[row, j - WINDOW]
                squares -= x[row, j - WINDOW] * x[row, j - WINDOW]
            mean = running / WINDOW
            out[row, j] = squares / WINDOW - mean * mean


def tridiagonal(x: Array, lower: Array, diagonal: Array, upper: Array, right: Array, ratios: Array):
    for _ in range(1):  # only an outermost loop is parallel
        ratio = value = 0.0
        for i in range(x.shape[0]):
            pivot = diagonal[i] - lower[i] * ratio
            ratio, value = upper[i] / pivot, (right[i] - lower[i] * value) / pivot
            ratios[i], x[i] = ratio, value
        for step in range(x.shape[0] - 1):
            i = x.shape[0] - 2 - step
            value = x[i] - ratios[i] * value
            x[i] = value


def neighbour_forces(forces: Array, positions: Array, neighbours: Array, counts: Array):
    for i in counts:
        fx = fy = fz = 0.0
        for k in range(counts[i]):
            j = neighbours[i, k]
            dx = positions[i, 0] - positions[j, 0]
            dy = positions[i, 1] - positions[j, 1]
            dz = positions[i, 2] - positions[j, 2]
            squared = dx * dx + dy * dy + dz * dz
            if squared < CUTOFF:
                inverse = 1 / squared
                sixth = inverse * inverse * inverse
                pull = 24 * sixth * (2 * sixth - 1) * inverse
                fx += pull * dx
                fy += pull * dy
                fz += pull * dz
        forces[i, 0], forces[i, 1], forces[i, 2] = fx, fy, fz


def lattice_boltzmann(new: Array, old: Array):
    rows, columns = old.shape[0], old.shape[1]
    for i, j in ti.ndrange(rows, columns):
        density = ux = uy = 0.0
        for k in ti.static(range(9)):  # only a constant may index a tuple
            population = old[(i - NORTH[k]) % rows, (j - EAST[k]) % columns, k]
            density += population
            ux += EAST[k] * population
            uy += NORTH[k] * population
        ux, uy = ux / density, uy / density
        for k in ti.static(range(9)):
            population = old[(i - NORTH[k]) % rows, (j - EAST[k]) % columns, k]
            along = EAST[k] * ux + NORTH[k] * uy
            shape = 1 + 3 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy)
            new[i, j, k] = population + RELAXATION * (WEIGHTS[k] * density * shape - population)


def upwind(out: Array, q: Array, u: Array, v: Array):
    for i in range(1, q.shape[0] - 1):
        for j in range(1, q.shape[1] - 1):
            along_x = along_y = 0.0  # a variable ends with the block that defines it
            if u[i, j] > 0:  # noqa: SIM108 (the branches are the point)
                along_x = q[i, j] - q[i, j - 1]
            else:
                along_x = q[i, j + 1] - q[i, j]
            if v[i, j] > 0:  # noqa: SIM108
                along_y = q[i, j] - q[i - 1, j]
            else:
                along_y = q[i + 1, j] - q[i, j]
            out[i, j] = q[i, j] - COURANT * (u[i, j] * along_x + v[i, j] * along_y)


def pairwise_distances(out: Array, points: Array):
    for i, j in out:
        squared = 0.0
        for axis in range(points.shape[1]):
            apart = points[i, axis] - points[j, axis]
            squared += apart * apart
        out[i, j] = ti.sqrt(squared)


def bind(name, arguments, real, threads):
    """This ends the kernels that were bound before it."""
    default = ti.f32 if real is np.float32 else ti.f64
    ti.init(
        ti.cpu,
        default_fp=default,
        fast_math=False,
        offline_cache=False,
        cpu_max_num_threads=threads,
    )
    extra = [np.zeros((HISTOGRAMS, BINS), np.int32)] if name == "histogram" else []
    return partial(ti.kernel(globals()[name]), *arguments, *extra)
