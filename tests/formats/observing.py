"""Describe one format as this prelit writes it. usage: observing.py FORMAT SCRATCH_FOLDER"""

import dataclasses
import inspect
import json
import marshal
import os
import pickletools
import re
import shutil
import sys
import typing
from pathlib import Path

import numpy as np

import prelit
from prelit import pickling
from prelit.overloads import method_owner
from prelit.precompiling import precompile
from prelit_abi import heap, lay_out
from prelit_abi.artefact import Specialisation
from prelit_abi.describe import ValueDescription
from prelit_cache import store
from prelit_cache.digest import encode
from prelit_cache.edges import Edge
from prelit_cache.images import reader as image
from prelit_cache.images.writer import encode_image
from prelit_cache.store import read_file
from prelit_cache.store.reader import Store, default_store
from prelit_harness.results import files as result_files

SAMPLE = Path(__file__).resolve().parent / "committed_image/sample"
TARGETS = ["cpu:x86-64-v2", "cuda", "metal", "oneapi", "opencl"]


def shape(value, depth):
    """The classes that plain data is made of, down to a depth."""
    if depth and isinstance(value, dict):
        return f"dict of {sorted({shape(item, depth - 1) for item in value.items()})}"
    if depth and isinstance(value, tuple | list):
        return f"{type(value).__name__}({', '.join(shape(each, depth - 1) for each in value)})"
    return type(value).__name__


def tagged_shapes(value):
    """The shape of each tuple within `value` that starts with its kind."""
    if isinstance(value, tuple):
        if value and isinstance(value[0], str) and value[0].isidentifier() and value[0].islower():
            yield f"{value[0]} {shape(value[1:], 1)}"
        for part in value:
            yield from tagged_shapes(part)


def buffer_words(stored_edges):
    edges = [Edge((*path, ValueDescription(target))) for *path, target in stored_edges]
    _, words = lay_out(edges, 1)
    return words


def observe_image(scratch):
    import meanings

    package = shutil.copytree(SAMPLE, scratch / "sample", ignore=shutil.ignore_patterns("__*__"))
    outcome = precompile(str(package), TARGETS)
    entries = [
        (x.target, x.entry[0], marshal.loads(x.entry[1])) for x in outcome.reports if x.entry
    ]
    kernels = [Specialisation.from_stored(payload) for _, _, payload in entries]
    edges = {edge for each in kernels for edge in each.edges}
    written = image.Image("sample", str(outcome.path))
    items = {
        "file": encode_image([("ab" * 16, encode(("payload", 1)))]).hex(),
        "entries": sorted({shape(x, 1) for name in written.names() for x in written.read(name)}),
        "sections": [name for name, _ in kernels[0].stored()],
        "steps": sorted({f"{edge[1]} {edge[3]} {shape(edge, 1)}" for edge in edges}),
        "descriptions": sorted({f"{edge[4][0]} {shape(edge[4][1:], 1)}" for edge in edges}),
        "messages": sorted({x for each in kernels for x in tagged_shapes(each.messages)}),
    }
    functions = [function for each in kernels for function in each.functions]
    items["functions"] = sorted({shape(each, 1) for each in functions})
    items |= {f"heap's {name}": value for name, value in vars(heap).items() if name.isupper()}
    for target in {target for target, _, _ in entries}:
        own = [x for x, entry in zip(kernels, entries, strict=True) if entry[0] == target]
        items[f"code for {target}"] = sorted(
            {f"{name} {shape(value, 0)}" for x in own for name, value in vars(x.binary).items()}
        )
        items[f"needs for {target}"] = sorted(
            {f"{name} {shape(value, 0)}" for x in own for name, value in x.needs}
        )
        if target.startswith("cpu"):
            items["names"] = sorted(name for each, name, _ in entries if each == target)
            items["launch buffers"] = sorted(buffer_words(each.edges) for each in own)
    return image.IMAGE_VERSION, items | meanings.outcomes()


def observe_store(scratch):
    """An entry's key holds its compiler's identity, so only the other payloads are shared."""
    prelit.function(lambda a, b: a[0] + b)(np.ones(1), 2)
    root, payloads = Path(default_store().root), set()
    provenance = default_store().read_provenance(__file__, "prelit_cpu")
    for path in root.glob("*/**/*"):
        name = path.relative_to(root)
        if path.is_file() and read_file(str(root), str(name)) != provenance:
            depth = {"entries": 0, "aliases": 2, "notes": 3}[name.parts[0]]
            payload = shape(read_file(str(root), str(name)), depth)
            payloads.add(f"{name.parts[0]} {[len(part) for part in name.parts[1:]]} {payload}")
    folders = sorted(f"{root.name}/{name}" for name in os.listdir(root))
    prelit.function(lambda n: np.zeros(n))(1)
    objects = {
        f"{len(path.name)} {shape(read_file(str(root), f'objects/{path.name}'), 2)}"
        for path in root.glob("objects/*")
    }
    other = Store(str(scratch / "other"))
    other.add_variant("key", "variant", ("payload", 1))
    return store.VERSION, {
        "folders": folders,
        "objects": sorted(objects),
        "provenance": [shape(provenance, 1), shape(provenance[3][0], 1)],
        "file": Path(other.root, "entries/key/variant").read_bytes().hex(),
        "payloads": sorted(payloads),
    }


def observe_pickle(scratch):
    weights = np.ones(2)

    def helper(x):
        return x

    prelit.overload(helper, int, backend="cpu")(lambda x: weights[x])
    restore, arguments = pickling.reduce(prelit.function(lambda x: helper(x)))
    _, payload, outside = arguments
    restore_methods, methods = pickling.reduce_methods(method_owner(helper))
    restore_array, array = prelit.backend("cpu").ones(1).__reduce_ex__(5)
    kernel = prelit.kernel(lambda: None)
    restore_kernel, options = pickling.Pickler(open(os.devnull, "wb")).reducer_override(kernel)
    *parts, texts, sender = pickling.Unpickler(payload, outside, pickling._VERSION).load()
    words = {argument for _, argument, _ in pickletools.genops(payload)}
    own = [pickling._load_code, pickling._new_method_owner, prelit.Function]
    calls = {
        restore: shape(arguments, 2),
        restore_methods: shape(methods, 3),
        restore_array: shape(array, 1),
        restore_kernel: shape(options, 1),
        **{x: list(inspect.signature(x).parameters) for x in own if x.__name__ in words},
    }
    items = {f"{x.__module__}.{x.__name__}": given for x, given in calls.items()}
    return pickling._VERSION, items | {"payload": shape((*parts, texts, sender), 3)}


def spell(hint):
    """An annotation without the modules of its classes, which a file does not hold."""
    text = re.sub(r"(\w+\.)+|<class '|'>", "", str(hint))
    return re.sub(r"^Optional\[(.*)\]$", r"\1 | None", text)


def observe_results(scratch):
    """A new kind, or a new field with a default, is a new item, and so needs no new number."""
    items = {"format": result_files.FORMAT}
    items |= {f"kind {name}": kind.__name__ for name, kind in result_files.KINDS.items()}
    pending = list(result_files.KINDS.values())
    for kind in pending:
        pending += typing.get_args(kind)
        if dataclasses.is_dataclass(kind):
            hints, fields = typing.get_type_hints(kind), dataclasses.fields(kind)
            pending += hints.values()
            items |= {f"{kind.__name__}.{name}": spell(hint) for name, hint in hints.items()}
            required = [each.name for each in fields if each.default is dataclasses.MISSING]
            items[f"{kind.__name__} requires"] = sorted(required)
    return result_files.VERSION, items


if __name__ == "__main__":
    version, items = globals()[f"observe_{sys.argv[1]}"](Path(sys.argv[2]))
    print(json.dumps({"version": version, "items": items}))
