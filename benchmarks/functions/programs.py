"""Sequential programs. `sequential` runs this file once for each compiler, and supplies `jit`."""

import heapq
import math

import numpy as np

jit = globals()["jit"]


@jit
def quicksort(a, low, high):
    while low < high:
        pivot, i, j = a[(low + high) // 2], low, high
        while i <= j:
            while a[i] < pivot:
                i += 1
            while a[j] > pivot:
                j -= 1
            if i <= j:
                a[i], a[j] = a[j], a[i]
                i, j = i + 1, j - 1
        quicksort(a, low, j)
        low = i


@jit
def sorting(values):
    a = values.copy()
    quicksort(a, 0, len(a) - 1)
    return a


@jit
def merge_sort(a):
    if len(a) < 2:
        return a.copy()
    left, right = merge_sort(a[: len(a) // 2]), merge_sort(a[len(a) // 2 :])
    merged, i, j = np.empty_like(a), 0, 0
    for k in range(len(a)):
        if j == len(right) or (i < len(left) and left[i] <= right[j]):
            merged[k] = left[i]
            i += 1
        else:
            merged[k] = right[j]
            j += 1
    return merged


@jit
def find(parents, node):
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@jit
def union_find(count, edges):
    parents, sizes, components = np.empty(count, np.int64), np.ones(count, np.int64), count
    for node in range(count):
        parents[node] = node
    for k in range(len(edges)):
        a, b = find(parents, edges[k, 0]), find(parents, edges[k, 1])
        if a != b:
            if sizes[a] < sizes[b]:
                a, b = b, a
            parents[b] = a
            sizes[a] += sizes[b]
            components -= 1
    return components


@jit
def dijkstra(neighbours, weights):
    distances = np.full(len(neighbours), np.inf)
    distances[0] = 0.0
    heap = [(0.0, 0)]
    while heap:
        distance, node = heapq.heappop(heap)
        if distance > distances[node]:
            continue
        for k in range(neighbours.shape[1]):
            other, through = neighbours[node, k], distance + weights[node, k]
            if through < distances[other]:
                distances[other] = through
                heapq.heappush(heap, (through, other))
    return distances


@jit
def build_tree(points, order, low, high, axis):
    if high - low <= 8:
        return
    middle, left, right = (low + high) // 2, low, high - 1
    while left < right:
        pivot, i, j = points[order[middle], axis], left, right
        while i <= j:
            while points[order[i], axis] < pivot:
                i += 1
            while points[order[j], axis] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        if j < middle:
            left = i
        if middle < i:
            right = j
    build_tree(points, order, low, middle, (axis + 1) % points.shape[1])
    build_tree(points, order, middle + 1, high, (axis + 1) % points.shape[1])


@jit
def squared_distance(a, b):
    total = 0.0
    for k in range(len(a)):
        total += (a[k] - b[k]) ** 2
    return total


@jit
def nearest(points, order, query, low, high, axis, best):
    if high - low <= 8:
        for k in range(low, high):
            best = min(best, squared_distance(points[order[k]], query))
        return best
    middle, following = (low + high) // 2, (axis + 1) % len(query)
    gap = query[axis] - points[order[middle], axis]
    best = min(best, squared_distance(points[order[middle]], query))
    near, far = (low, middle), (middle + 1, high)
    if gap > 0:
        near, far = far, near
    best = nearest(points, order, query, near[0], near[1], following, best)
    if gap * gap < best:
        best = nearest(points, order, query, far[0], far[1], following, best)
    return best


@jit
def kd_tree(points, queries):
    order, found = np.empty(len(points), np.int64), np.empty(len(queries))
    for k in range(len(points)):
        order[k] = k
    build_tree(points, order, 0, len(points), 0)
    for k in range(len(queries)):
        found[k] = math.sqrt(nearest(points, order, queries[k], 0, len(points), 0, np.inf))
    return found


@jit
def edit_distance(a, b):
    above, row = np.empty(len(b) + 1, np.int64), np.empty(len(b) + 1, np.int64)
    for j in range(len(b) + 1):
        above[j] = j
    for i in range(len(a)):
        row[0] = i + 1
        for j in range(len(b)):
            row[j + 1] = min(row[j] + 1, above[j + 1] + 1, above[j] + (a[i] != b[j]))
        above, row = row, above
    return above[len(b)]


@jit
def counting(values):
    counts = {}
    for value in values:
        if value in counts:
            counts[value] += 1
        else:
            counts[value] = 1
    most = 0
    for count in counts.values():
        most = max(most, count)
    return len(counts), most


@jit
def queens(columns, row):
    if row == len(columns):
        return 1
    count = 0
    for column in range(len(columns)):
        is_free = True
        for other in range(row):
            if columns[other] == column or abs(columns[other] - column) == row - other:
                is_free = False
                break
        if is_free:
            columns[row] = column
            count += queens(columns, row + 1)
    return count


@jit
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@jit
def row_products(x):
    out = np.zeros(len(x))
    for i in range(x.shape[0]):
        for k in range(x.shape[1]):
            out[i] += x[i, k] * x[i, 0]
    return out


@jit
def diffuse(u):
    new = np.empty_like(u)
    new[0], new[-1] = u[0], u[-1]
    for i in range(1, len(u) - 1):
        new[i] = u[i] + 0.25 * (u[i - 1] - 2 * u[i] + u[i + 1])
    return new


@jit
def time_steps(u, steps):
    for _ in range(steps):
        u = diffuse(u)
    return u


@jit
def primes(limit):
    is_composite, found = np.zeros(limit, np.bool_), []
    for number in range(2, limit):
        if not is_composite[number]:
            found.append(number)
            for multiple in range(number * number, limit, number):
                is_composite[multiple] = True
    return len(found), found[-1]


def problems(random):
    """Each program, with its arguments."""
    nodes = 50_000
    return {
        "quicksort": (sorting, random.random(200_000)),
        "merge sort, allocating": (merge_sort, random.random(100_000)),
        "union-find": (union_find, nodes, random.integers(nodes, size=(4 * nodes, 2))),
        "Dijkstra, with heapq": (
            dijkstra,
            random.integers(nodes, size=(nodes, 6)),
            random.random((nodes, 6)),
        ),
        "k-d tree": (kd_tree, random.random((20_000, 3)), random.random((10_000, 3))),
        "edit distance": (edit_distance, *random.integers(4, size=(2, 2000), dtype=np.uint8)),
        "counting in a dict": (counting, random.integers(20_000, size=500_000)),
        "eight queens, on 9 rows": (queens, np.zeros(9, np.int64), 0),
        "Fibonacci, recursively": (fibonacci, 30),
        "`out[i] += x[i, k] * x[i, 0]`": (row_products, random.random((1000, 500))),
        "time steps, allocating": (time_steps, random.random(1000), 5000),
        "sieve, into a list": (primes, 2_000_000),
    }
