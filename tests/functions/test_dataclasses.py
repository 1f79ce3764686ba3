"""Dataclasses that change or refer to each other, against plain Python."""

import dataclasses
from dataclasses import InitVar, dataclass, field
from typing import Any

import numpy as np
import pytest

import prelit
from prelit_test_support.scratch_projects import Project, compiled, loaded, recompiled

from .as_python import check


@dataclass
class Point:
    x: Any
    y: Any = 0

    def move(self, distance):
        self.x += distance
        return self

    @property
    def total(self):
        return self.x + self.y

    @total.setter
    def total(self, value):
        self.y = value - self.x

    @property
    def twice(self):
        return 2 * self.x


@dataclass(frozen=True)
class Frozen:
    x: Any


@dataclass
class Node:
    value: Any
    next: Any = None


@dataclass(slots=True)
class Tree:
    key: int
    left: Any = None
    right: Any = None

    def insert(self, key):
        if key < self.key:
            if self.left is None:
                self.left = Tree(key)
            else:
                self.left.insert(key)
        elif self.right:
            self.right.insert(key)
        else:
            self.right = Tree(key)

    def keys(self):
        if self.left is not None:
            yield from self.left.keys()
        yield self.key
        if self.right is not None:
            yield from self.right.keys()


@dataclass(eq=False)
class Vertex:
    name: str
    neighbours: list = field(default_factory=list)
    weights: list = field(default_factory=list)
    counts: dict = field(default_factory=dict)
    scratch: Any = field(default_factory=lambda: np.zeros(2))


def test_a_change_is_seen_through_every_alias():
    def shift(p):
        p.y -= 1

    def run(n):
        p, other = Point(1), Point(1)
        alias, pair = p, (p, other)
        for i in range(n):
            alias.x += i
            shift(pair[i % 2])
        p.total = 100
        return p.move(2).x, p, other, p is alias, p is not other, p == other, p.total

    check(run, 0, 5)


def test_fields_widen_with_what_is_stored():
    def run(n):
        p = Point(0, None)
        for i in range(n):
            p.x += 0.5
            p.y = "odd" if i % 2 else None
        return p

    check(run, 0, 2, 3, types=False)


def test_a_field_has_one_type():
    def run():
        p = Point(1)
        p.x = "one"

    with pytest.raises(prelit.CompileError, match="`x` of Point is 'one' here, and int elsewhere"):
        prelit.function(run)()


def test_records_that_never_change_may_differ_in_type():
    check(lambda n: (Point(n, "a"), Point(Point(1.5, n), (n, n))), 1)


def test_a_frozen_instance_raises():
    def run(catches):
        p = Frozen(1)
        try:
            p.x = 2
        except AttributeError:
            if not catches:
                raise
        return p

    error = check(run, True, False)
    assert isinstance(error, dataclasses.FrozenInstanceError)
    assert error.args == ("cannot assign to field 'x'",)


def test_attributes_that_cannot_be_set():
    def run(case):
        if case:
            Point(1).twice = 2
        Tree(1).colour = 2

    check(run, 0, 1)


def test_an_instance_that_is_passed_in_stays_immutable():
    with pytest.raises(prelit.CompileError, match="passed in or captured, and so cannot"):
        prelit.function(lambda p: p.move(1))(Point(1))

    def run(given, takes_own):
        chosen = Point(5) if takes_own else given
        return chosen.move(1), Point(given.x).move(1), chosen is given

    check(run, (Point(1), True))
    with pytest.raises(TypeError, match="passed in or captured"):
        prelit.function(run)(Point(1), False)


def test_instances_that_are_passed_in_have_no_identity():
    def run(a, b, n):
        first = a if n else Point(0).move(1)
        return first is b

    check(run, (Point(1), Point(1), 0))
    with pytest.raises(TypeError, match="cannot tell apart"):
        prelit.function(run)(Point(1), Point(1), 1)


@dataclass
class Circle:
    radius: float
    scale: InitVar[float] = 1.0
    area: float = field(init=False)
    marks: list = field(init=False, default_factory=list)
    level: int = field(init=False, default=3)

    def __post_init__(self, scale):
        if self.radius < 0:
            raise ValueError("negative")
        self.radius *= scale
        self.area = 3 * self.radius**2
        if scale > 1:
            self.note = "scaled"


def test_post_init():
    def run(radius, scale):
        circle = Circle(radius, scale=scale)
        circle.marks.append(circle.level)
        return circle, Circle(radius)

    check(run, (1.0, 2.0), (1.0, 1.0), (-1.0, 1.0))
    check(lambda scale: Circle(1.0, scale).note, 1.0, 2.0)


def test_post_init_of_a_frozen_class_with_slots():
    @dataclass(frozen=True, slots=True)
    class Span:
        low: int
        high: int
        step: int = field(init=False, default=1)

        def __post_init__(self):
            object.__setattr__(self, "high", max(self.low, self.high))

    assert prelit.function(lambda n: Span(3, n))(1) == Span(3, 1)


@dataclass
class UnionFind:
    parents: Any
    groups: int = -1

    def __init__(self, n, counts=True):
        self.parents = np.zeros(n, np.int64)
        for i in range(n):
            self.parents[i] = i
        if counts:
            self.groups = n

    def find(self, i):
        return i if self.parents[i] == i else self.find(int(self.parents[i]))

    def merge(self, i, j):
        i, j = self.find(i), self.find(j)
        self.parents[i] = j
        self.groups -= i != j


def test_an_own_init():
    def run(n, counts):
        sets = UnionFind(n, counts=counts)
        for i in range(n):
            sets.merge(i, i * i % n)
        return sets, UnionFind(1, False).groups

    check(run, (10, True), (3, False))


def test_default_factories_and_containers_in_fields():
    def run(n):
        a, b = Vertex("a"), Vertex(str(n))
        for i in range(n):
            a.weights.append(i / 2)
            a.counts[b.name] = a.counts.get(b.name, 0) + 1
            b.scratch[i % 2] += 1
        b.weights = a.weights + [1.0]
        a.scratch = b.scratch[::-1]
        return a, b, a == b, a == a

    check(run, 0, 3)


def test_instances_in_containers():
    def run(n):
        points, by_name = [], {}
        for i in range(n):
            if points:
                points[-1].x += 10
            points.append(Point(i))
            by_name[f"p{i % 2}"] = points[0]
        for point in by_name.values():
            point.y += 1
        return points, by_name, sorted(points, key=lambda p: -p.x), Point(10, 2) in points

    check(run, 0, 1, 4)


def test_an_argument_takes_new_instances():
    def collect(points, n):
        for i in range(n):
            points.append(Point(i).move(1))
        return points[0]

    points = []
    assert prelit.function(collect)(points, 2) is points[0]
    assert points == [Point(1), Point(2)]
    with pytest.raises(TypeError, match="cannot take new ones"):
        prelit.function(collect)(points, 1)
    check(lambda given: [Point(p.x).move(1) for p in given], [Point(1), Point(2)])


def test_a_tree_with_a_list_or_a_dict_of_children():
    def trie(words):
        root = Node(0, {})
        for word in words:
            node = root
            for letter in word:
                if letter not in node.next:
                    node.next[letter] = Node(0, {})
                node = node.next[letter]
            node.value += 1
        return root

    def nest(depth):
        return Frozen([nest(depth - 1) for _ in range(depth)])

    check(trie, ["a", "ab", "ab", "", "é"])
    check(lambda depth: nest(depth), 0, 3)


def test_a_linked_list():
    def run(n):
        head = None
        for i in range(n):
            head = Node(i, head)
        previous = None
        while head is not None:
            head.next, previous, head = previous, head, head.next
        return previous, previous == Node(0, Node(1))

    check(run, 0, 1, 2, 20)


def test_a_field_that_is_read_before_it_is_first_linked():
    def run(n):
        node, total = Node(1), 0
        for i in range(n):
            if i:
                total += node.next.value
            node.next = Node(i)
        return total, node.next.value

    check(run, 0, 4)


def test_a_field_that_is_computed_with_before_it_is_first_a_number():
    def run(n):
        p = Point(0, None)
        for i in range(n):
            if i:
                p.x += p.total
            p.y = i
        return p

    check(run, 0, 4)


def test_a_field_holds_a_closure():
    def run(n):
        node = Node(1)
        node.next = lambda x: x + n
        return node.next(node.value)

    check(run, 2)


def test_a_search_tree():
    def run(keys):
        root = Tree(50)
        for key in keys:
            root.insert(int(key))
        return list(root.keys()), root

    keys = np.random.default_rng(0).integers(0, 100, 40)
    assert prelit.function(run)(keys) == run(keys)


def test_a_frozen_recursive_class():
    def build(depth):
        return Frozen(None if depth == 0 else (build(depth - 1), build(depth - 1)))

    check(lambda depth: build(depth), 0, 3)


def ring(n):
    first = last = Node(0)
    for i in range(1, n):
        last.next = Node(i)
        last = last.next
    last.next = first
    return first


def test_aliases_and_cycles_are_kept_in_a_result():
    def graph():
        a, b = Vertex("a"), Vertex("b")
        a.neighbours += [b, a]
        b.neighbours = a.neighbours
        return a.neighbours, {a: 1, b: 2}, ring(3), {a, a}

    neighbours, numbers, node, (only,) = prelit.function(graph)()
    b, a = neighbours
    assert a.neighbours is b.neighbours is neighbours
    assert (numbers, only) == ({a: 1, b: 2}, a)
    assert [node.next.value, node.next.next.value] == [1, 2]
    assert node.next.next.next is node


def test_an_instance_is_shown_as_it_is_at_that_time(capsys):
    def run():
        node = ring(2)
        text = f"{node}"
        print(node)
        node.value = 7
        return text, repr(node), node == node

    check(run)
    ours, theirs = capsys.readouterr().out.splitlines()
    assert ours == theirs


def test_cycles_are_freed_also_when_an_error_passes():
    """The fixture that counts blocks makes the assertion that matters."""

    def run(n):
        total = 0
        for size in range(1, 5):
            total += ring(size).next.value
        kept = ring(3)
        return total // n + kept.value

    check(run, 1, 0)


def test_a_long_chain_needs_no_stack():
    def run(n, closes):
        node = ring(n)
        if not closes:
            node.next.next = None
        return node.value

    check(run, (10, False))
    assert [prelit.function(run)(1_000_000, closes) for closes in (False, True)] == [0, 0]
    node = first = prelit.function(ring)(50_000)
    for _ in range(50_000):
        node = node.next
    assert node is first


def test_a_kernel_still_cannot_assign():
    @prelit.kernel
    def kernel(out):
        out[0] = Point(1).move(1).x

    with pytest.raises(prelit.CompileError, match="records are immutable here"):
        kernel(np.zeros(1), ndrange=1)


def test_a_change_to_the_class_takes_effect(tmp_path):
    project = Project(tmp_path)
    project.write(
        main="""
        from dataclasses import dataclass, field

        def start():
            return 1

        @dataclass
        class Counter:
            count: int = field(default_factory=start)

            def __post_init__(self):
                self.count += 10

        @prelit.function
        def run():
            return Counter()
        """
    )
    step = "import main; main.run().count"
    assert project.run(step) == compiled(11)
    project.edit("main", "return 1", "return 2")
    assert project.run(step) == recompiled(12)
    with project.start() as process:
        assert process(f"{step}, 'llvmlite' in sys.modules") == loaded([12, False])
        process.do("main.Counter.__setattr__ = lambda *_: None")
        assert "its own `__setattr__`" in process("main.run()").value
