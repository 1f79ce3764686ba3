"""Random call graphs across modules, edits to them, and a model of what each launch depends on.

A program is a dict from each name to its definition: a `Body`, a `Method` or a constant. The
constants are bools, which never go as data.
"""

import random
from types import ModuleType
from typing import NamedTuple

MODULES = ("alpha", "beta", "gamma")
KERNELS = ("k0", "k1", "k2")
HELPERS = tuple(f"h{n}" for n in range(9))
CONSTANTS = tuple(f"C{n}" for n in range(5))
HOOKS = ("hook0", "hook1")
HOOKS_TEXT = "".join(f"def {hook}(x):\n    return x + 1\n" for hook in HOOKS)
EXTENSIONS = tuple(f"extension{n}" for n in range(6))
PREFERENCE = {int: ("int", "np.integer", "object"), float: ("float", "np.floating", "object")}


class Body(NamedTuple):
    """`gated` is called only if the constant `gate` is true."""

    factor: int
    constant: str
    callees: tuple[str, ...]
    gate: str
    gated: str


class Method(NamedTuple):
    hook: str
    cls: str
    backend: str | None
    offset: int


def home(name):
    if name in HOOKS:
        return "hooks"
    return name if name in EXTENSIONS else MODULES[int(name[1:]) % len(MODULES)]


def random_body(rng, name):
    below = (HELPERS[HELPERS.index(name) + 1 :] if name in HELPERS else HELPERS) + HOOKS
    constant, gate = rng.choices(CONSTANTS, k=2)
    callees = tuple(rng.choices(below, k=rng.randint(name in KERNELS, 2)))
    return Body(rng.randint(1, 3), constant, callees, gate, rng.choice(below))


def random_program(rng):
    classes = ("int", "np.integer", "float", "np.floating", "object", "np.float32")
    places = [(h, c, b) for h in HOOKS for c in classes for b in (None, "cpu", "cuda")]
    chosen = rng.sample(places, len(EXTENSIONS))  # all different, so that none tie
    return (
        {name: random_body(rng, name) for name in KERNELS + HELPERS}
        | {name: rng.random() < 0.6 for name in CONSTANTS}
        | {
            n: Method(*place, rng.randint(2, 3))
            for n, place in zip(EXTENSIONS, chosen, strict=True)
        }
    )


def random_edit(rng, program):
    """Values come from small sets, so that an edit often leads back to an earlier state."""
    name = rng.choice(list(program))
    old = program[name]
    if name in CONSTANTS:
        return name, not old
    if name in EXTENSIONS:
        return name, old._replace(offset=5 - old.offset)
    return name, rng.choice([random_body(rng, name), old._replace(factor=old.factor % 3 + 1)])


def module_text(program, module, layout):
    """`layout` seeds all that must not matter: order, comments, docstrings and annotations."""
    rng = random.Random(layout)
    if module in EXTENSIONS:
        hook, cls, backend, offset = program[module]
        decorator = f"@prelit.overload(hooks.{hook}, {cls}, backend={backend!r})"
        return f"import hooks\n{decorator}\ndef method(x):\n    return x + {offset}\n"
    imports = [f"import {each}" for each in (*MODULES, "hooks") if each != module]
    blocks = [_definition(rng, name, program[name]) for name in program if home(name) == module]
    rng.shuffle(imports)
    rng.shuffle(blocks)
    return rng.choice(["\n", "\n\n\n", "\n# A comment\n"]).join([*imports, *blocks, ""])


def _definition(rng, name, body):
    if name in CONSTANTS:
        return f"{name} = {body}"

    def path(other):
        return other if home(other) == home(name) else f"{home(other)}.{other}"

    terms = [f"{body.factor} * x", path(body.constant), *(f"{path(f)}(x)" for f in body.callees)]
    x = rng.choice(["x", "x: float"])
    lines = [
        f"@prelit.kernel\ndef {name}(out, {x}):" if name in KERNELS else f"def {name}({x}):",
        rng.choice(["", "# A comment", '"""A docstring."""']),
        f"if {path(body.gate)}:",
        f"    x = {path(body.gated)}(x)",
        f"{'out[0] =' if name in KERNELS else 'return'} ({' + '.join(terms)}) % 1009",
    ]
    return "\n    ".join(lines)


def winner(program, extensions, hook, cls):
    methods = {program[name][:3]: program[name] for name in extensions}
    places = [(hook, name, backend) for backend in ("cpu", None) for name in PREFERENCE[cls]]
    return next((methods[place] for place in places if place in methods), None)


def footprint(program, extensions, name, cls):
    """All that a call of `name` on a `cls` uses. Each new footprint needs one compile."""
    if name in HOOKS:
        method = winner(program, extensions, name, cls)
        return frozenset({(name, method and method.offset)})
    body = program[name]
    callees = body.callees + ((body.gated,) if program[body.gate] else ())
    own = frozenset((each, program[each]) for each in (name, body.constant, body.gate))
    return own.union(*(footprint(program, extensions, callee, cls) for callee in callees))


def run_in_python(program, extensions, kernel, x):
    """Run the modules' own text, with each hook replaced by the method that should win."""
    modules = {name: ModuleType(name) for name in (*MODULES, "hooks", "prelit")}
    modules["prelit"].kernel = lambda function: function
    exec(HOOKS_TEXT, vars(modules["hooks"]))
    for hook in HOOKS:
        if method := winner(program, extensions, hook, type(x)):
            setattr(modules["hooks"], hook, lambda x, offset=method.offset: x + offset)
    for name in MODULES:
        built_in = {"__import__": lambda name, *_: modules[name], "float": float}
        vars(modules[name]).update(__builtins__=built_in, prelit=modules["prelit"])
        exec(module_text(program, name, 0), vars(modules[name]))
    out = [None]
    getattr(modules[home(kernel)], kernel)(out, x)
    return out[0]
