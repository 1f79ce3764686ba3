"""Random statements that end, are free of races, and keep each variable's type."""

from dataclasses import dataclass, replace

from prelit_test_support.generated.random_expressions import Memory, Variable, signed_low_bits
from prelit_test_support.kernel_text import indent


@dataclass(frozen=True)
class Place:
    """What the statements at some place in a function may do."""

    depth: int
    #: Control flow is uniform here, so barriers may stand here and uniform variables change.
    uniform: bool
    #: "uniform" for a loop that all items must leave together, "divergent" for any other.
    loop: str | None = None


class Statements:
    """Writes the body of one function. `leave` gives the lines of an early return, if any."""

    def __init__(self, expressions, budget, leave=None, tiles=(), counters=(), exchangers=()):
        self.expressions, self.chance, self.odds = expressions, expressions.chance, expressions.odds
        self.budget, self.leave = budget, leave
        self.tiles, self.counters, self.exchangers = tiles, counters, exchangers
        self.names = 0

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def body(self, scope, place):
        lines = []
        while self.budget > 0:
            lines += self.statement(scope, place)
        return lines

    def block(self, scope, place):
        scope, place = scope.inner(), replace(place, depth=place.depth - 1)
        lines = self.statement(scope, place)
        while self.budget > 0 and self.odds(0.55):
            lines += self.statement(scope, place)
        return lines

    def statement(self, scope, place):
        self.budget -= 1
        choices = [self.assign] * 5 + [self.declare, self.unpack]
        if any(memory.writable for memory in scope.memories):
            choices += [self.store] * 3
        if self.counters:
            choices += [self.atomic]
        if self.tiles and place.uniform:
            choices += [self.exchange] * 4
        if place.depth > 0 and self.budget > 0:
            choices += [self.branch] * 4 + [self.for_loop] * 3 + [self.while_loop] * 2
        if place.loop:
            choices += [self.jump] * 3
        if self.leave:
            choices += [self.early_return]
        return self.chance.choice(choices)(scope, place)

    def declare(self, scope, place, cls=None):
        uniform = place.uniform and self.odds(0.2)
        variable = Variable(self.fresh("v"), cls or self.expressions.any_type(), uniform)
        value = self._value(variable, scope)
        scope.variables.append(variable)
        return [f"{variable.name} = {value}"]

    def _value(self, variable, scope):
        if self.odds(0.07):
            return self.expressions.literal(variable.type)
        visible = scope.uniform_part() if variable.uniform else scope
        return self.expressions.of_type(variable.type, visible, self.chance.choice([1, 2, 2]))

    def _assignable(self, scope, place):
        writable = [each for each in scope.variables if each.writable]
        return [each for each in writable if place.uniform or not each.uniform]

    def assign(self, scope, place):
        variable = self.chance.choice(self._assignable(scope, place))
        symbol = self.chance.choice(["", "", *_updates(variable.type)])
        lines = [f"{variable.name} {symbol}= {self._value(variable, scope)}"]
        if symbol and variable.type is int:
            lines.append(f"{variable.name} = {signed_low_bits(variable.name)}")
        return lines

    def unpack(self, scope, place):
        helpers = [helper for helper in scope.helpers if len(helper.results) == 2]
        if helpers:
            helper = self.chance.choice(helpers)
            targets = [Variable(self.fresh("v"), cls) for cls in helper.results]
            value = self.expressions.call(helper, scope, 1)
            scope.variables += targets
        else:
            assignable = self._assignable(scope, place)
            targets = [self.chance.choice(assignable) for _ in range(2)]
            value = ", ".join(self._value(target, scope) for target in targets)
        return [f"{targets[0].name}, {targets[1].name} = {value}"]

    def store(self, scope, place):
        memory = self.chance.choice([each for each in scope.memories if each.writable])
        target = self.expressions.element(memory, scope)
        if self.odds(0.4):
            symbol = self.chance.choice(_updates(memory.type))
            return [f"{target} {symbol}= {self.expressions.of_type(memory.type, scope, 1)}"]
        return [f"{target} = {self.expressions.storable(memory.type, scope)}"]

    def atomic(self, scope, place):
        """The old value depends on the order of the items, so it is dropped."""
        memory, functions = self.chance.choice(self.counters)
        index = self.expressions.index(memory, scope)
        value = self.expressions.storable(memory.type, scope, 1)
        return [f"{self.chance.choice(functions)}({memory.name}, {index}, {value})"]

    def exchange(self, scope, place):
        """Each item writes its own element, and reads any until the second barrier."""
        tile = self.chance.choice(self.tiles)
        value = self.expressions.of_type(tile.type, scope, 1)
        result = Variable(self.fresh("v"), tile.type)
        helpers = [name for name, cls in self.exchangers if cls is tile.type]
        if helpers and self.odds(0.6):
            lines = [
                f"{result.name} = {helpers[0]}({scope.memories[0].name}, i, {tile.name}, {value})"
            ]
            scope.variables.append(result)
        else:
            near = [f"(me + {self.chance.randint(1, 5)}) % len({tile.name})", "-1 - me", "me - 1"]
            index = self.chance.choice([*near, self.expressions.index(tile, scope)])
            lines = [
                f"{tile.name}[me] = {value}",
                "barrier()",
                f"{result.name} = {tile.name}[{index}]",
            ]
            scope.variables.append(result)
            if self.budget > 0 and self.odds(0.3):
                reading = replace(scope, memories=[*scope.memories, Memory(tile.name, tile.type)])
                lines += self.block(reading, Place(place.depth, uniform=False))
            lines.append("barrier()")
        return [*lines, f"path = (31 * path + int(np.int64(tame({result.name})))) % 2**62"]

    def branch(self, scope, place):
        uniform = self.odds(0.45 if self.tiles and place.uniform else 0.15)
        tested = scope.uniform_part() if uniform else scope
        inside = replace(place, uniform=place.uniform and uniform)
        lines = []
        for keyword in self.chance.choice([["if"], ["if"], ["if", "else"], ["if", "elif", "else"]]):
            test = "" if keyword == "else" else f" {self.expressions.condition(tested)}"
            lines += [f"{keyword}{test}:", *indent(self._mark() + self.block(scope, inside))]
        return lines

    def _mark(self):
        """`path` is stored at the end, so that entering a block shows even if its work is lost."""
        return [f"path = (31 * path + {self.budget + 40}) % 2**62"] if self.odds(0.5) else []

    def _loop_places(self, scope, place):
        """The scope of a loop's bounds, and the place of its body."""
        if place.uniform and self.odds(0.7 if self.tiles else 0.25):
            return scope.uniform_part(), Place(place.depth, True, "uniform")
        bounds = scope.uniform_part() if self.odds(0.3) else scope
        return bounds, Place(place.depth, False, "divergent")

    def _loop(self, header, first, scope, counter, inside):
        scope = scope.inner()
        scope.variables.append(Variable(counter, int, inside.uniform, writable=False))
        return [header, *indent(first + self._mark() + self.block(scope, inside))]

    def for_loop(self, scope, place):
        bounds, inside = self._loop_places(scope, place)
        low, high = self.expressions.small(bounds, 3, 0), self.expressions.small(bounds, 5)
        forms = [f"range({high})", f"range({low}, {high})", f"range({high}, -1, -2)", "range(3)"]
        forms += [f"range(-2, {high}, {low} + 2)", f"reversed(range({high}))"]
        if place.depth == 1:
            forms.append("unroll(range(2))")
        counter = self.fresh("k")
        header = f"for {counter} in {self.chance.choice(forms)}:"
        return self._loop(header, [], scope, counter, inside) + self._else(scope, place, inside)

    def while_loop(self, scope, place):
        bounds, inside = self._loop_places(scope, place)
        counter = self.fresh("k")
        first = [f"{counter} += 1"]
        test = f"{counter} < {self.expressions.small(bounds, 5, 0)}"
        if self.odds(0.4):
            test = f"{counter} < 3 and {self.expressions.condition(bounds)}"
        elif self.odds(0.3):
            first, test = [f"if not {test}:", "    break", *first], "True"
        lines = [f"{counter} = 0", *self._loop(f"while {test}:", first, scope, counter, inside)]
        return lines + self._else(scope, place, inside)

    def _else(self, scope, place, inside):
        if not self.odds(0.15):
            return []
        after = replace(place, uniform=inside.uniform)
        return ["else:", *indent(self._mark() + self.block(scope, after))]

    def jump(self, scope, place):
        if place.loop == "uniform" and not place.uniform:
            return self.assign(scope, place)
        tested = scope.uniform_part() if place.loop == "uniform" else scope
        word = self.chance.choice(["break", "continue"])
        return [f"if {self.expressions.condition(tested)}:", f"    {word}"]

    def early_return(self, scope, place):
        test = self.expressions.condition(scope)
        if self.odds(0.6):
            test = f"{test} and i % 3 == {self.chance.randrange(3)}"
        return [f"if {test}:", *indent(self.leave(scope))]


def _updates(cls):
    """The operators that keep a type when both sides have it."""
    name = cls.__name__
    return "^|&" if "bool" in name else "++-*" if "float" in name else "++-*^"
