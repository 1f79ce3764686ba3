"""A pickled kernel runs in a process that has never seen its source."""

import copy
import gc
import pickle
import weakref

import pytest

import prelit
from prelit_test_support.scratch_projects import compiled, loaded

SENDER = """
import array, pathlib, typing
import {pickler} as pickler
PASSWORD = "opensesame"
TABLE = np.array([100.0, 200.0])
COUNTS = array.array("q", [0])

def make_helper(offset):
    class Pair(typing.NamedTuple):
        a: float
        b: float
        def total(self):
            return self.a + self.b
    return lambda x, factor=2: Pair(factor * x, offset).total()

helpers = {{"first": make_helper(0.5)}}

def special(x):
    return 0

@prelit.overload(special, float)
def _(x):
    return 1000

@prelit.overload(math.erf, float)
def _(x):
    return 10_000

@prelit.function
def look_up(i):
    return TABLE[i]

@prelit.kernel(fastmath=True)
def apply(out, x, i=1):
    out[0] = helpers["first"](x) + look_up(i) + special(x) + math.erf(x)

@prelit.kernel
def overwrite(out, which):
    (TABLE if which is None else COUNTS)[0] = 1

pathlib.Path("kernels.pickle").write_bytes(pickler.dumps((apply, overwrite)))
"""
LOAD = "import pickle; apply, overwrite = pickle.load(open('kernels.pickle', 'rb'))"


@pytest.mark.parametrize("pickler", ["pickle", "cloudpickle"])
def test_a_kernel_of_main_brings_its_helpers_overloads_and_source(project, run, pickler):
    project.write(sender=SENDER.format(pickler=pickler))
    run("sender.py")
    (project.folder / "sender.py").unlink()
    assert b"opensesame" not in (project.folder / "kernels.pickle").read_bytes()
    with project.start() as process:
        process.do(LOAD)
        assert process("launch(apply, 3.0)") == compiled(11206.5)
        assert process("launch(apply, 3.0, backend='interpreter')").value == 11206.5
        assert process("apply.fastmath, apply.__name__").value == [True, "apply"]
        assert process(f"{LOAD}; launch(apply, 4.0)")[:3] == (11208.5, 0, 0)
        assert "`TABLE`, which is read-only" in process("launch(overwrite, None)").value
        assert "`COUNTS`, which is read-only" in process("launch(overwrite, 1)").value
        failure = process("launch(apply, 3.0, 2)").value
        assert failure.startswith("IndexError")
        process.do("again = pickle.dumps(apply); open('again.pickle', 'wb').write(again)")
    step = "import pickle; launch(pickle.load(open('again.pickle', 'rb')), 3.0)"
    assert project.run(step) == loaded(11206.5)


def test_a_worker_keeps_nothing_of_finished_tasks(project, run):
    project.write(sender=SENDER.format(pickler="pickle"))
    run("sender.py")
    with project.start() as process:
        process.do(f"import gc; from prelit.overloads import all_methods; {LOAD}; kept = apply")
        task = f"{LOAD}; launch(apply, 3.0); gc.collect(); len(all_methods())"
        counts = [process(task).value for _ in range(8)]
        assert counts[3] == counts[7] < 10
        assert process("launch(kept, 3.0)").value == 11206.5


def test_a_worker_frees_an_overloaded_argument_with_its_methods():
    cloudpickle = pytest.importorskip("cloudpickle")

    def special(x):
        return 0

    prelit.overload(special, float)(lambda x: 1000)
    sent = cloudpickle.dumps(special)
    copies = [pickle.loads(sent) for _ in range(3)]
    references = list(map(weakref.ref, copies))
    kept = copies.pop()
    copies.clear()
    gc.collect()
    assert [each() for each in references] == [None, None, kept]
    assert prelit.function(lambda f: f(1.0))(kept) == 1000


def test_records_and_enums_are_those_of_the_arguments_beside_it(project, run):
    project.write(
        sender="""
        import cloudpickle, dataclasses, enum

        class Kind(enum.Enum):
            HEAVY = 1

        @dataclasses.dataclass
        class Particle:
            mass: float
            kind: Kind = Kind.HEAVY
            def doubled(self):
                return Particle(2 * self.mass)

        @prelit.kernel
        def weigh(out, particle, f):
            if isinstance(particle, Particle) and particle.kind is Kind.HEAVY:
                out[0] = f(particle.doubled().mass)

        with open("task.pickle", "wb") as file:
            cloudpickle.dump((weigh, Particle(3.0), lambda x: x + 1), file)
        """
    )
    run("sender.py")
    (project.folder / "sender.py").unlink()
    step = "import pickle; launch(*pickle.load(open('task.pickle', 'rb')), backend={!r})"
    assert project.run(step.format("cpu")) == compiled(7)
    assert project.run(step.format("interpreter")).value == 7


def test_cycles_through_a_class_and_numba_helpers(project, run):
    pytest.importorskip("numba")
    project.write(
        sender="""
        import cloudpickle, numba, typing

        @numba.njit
        def half(x):
            return x / 2

        class Box(typing.NamedTuple):
            size: float
            def grown(self):
                return grow(self)

        @prelit.function
        def grow(box):
            return Box(half(box.size) * 3)

        with open("task.pickle", "wb") as file:
            cloudpickle.dump((grow, Box(4.0)), file)
        """
    )
    run("sender.py")
    (project.folder / "sender.py").unlink()
    step = "import pickle; f, box = pickle.load(open('task.pickle', 'rb')); f(box), box.grown()"
    assert project.run(step) == compiled([[6], [6]])


def test_a_librarys_kernel_goes_by_name_with_the_overloads_in_force(project, run):
    project.write(
        library="@prelit.function\ndef apply(x):\n    return math.erf(x) + math.exp(x)",
        extension="@prelit.overload(math.erf, float)\ndef _(x):\n    return 10",
        plain="import pickle, library\npickle.dump(library.apply, open('plain.pickle', 'wb'))",
        sender="""
        import pickle, library, extension
        pickle.dump(library.apply, open("fewer.pickle", "wb"))
        prelit.overload(math.exp, float)(lambda x: 100)
        pickle.dump(library.apply, open("more.pickle", "wb"))
        """,
    )
    run("plain.py")
    run("sender.py")
    assert b"prelit" not in (project.folder / "plain.pickle").read_bytes()
    with project.start() as process:
        process.do("import pickle, library")
        for name, expected in ("plain", 1), ("more", 110), ("fewer", 11):
            step = f"k = pickle.load(open('{name}.pickle', 'rb')); k is library.apply, k(0.0)"
            assert process(step).value == [True, expected]


def test_unpickling_leaves_a_processs_own_overloads_live(project, run):
    project.write(
        main="""
        import pickle
        FACTOR = 2
        prelit.overload(math.erf, float)(lambda x: FACTOR * x)
        apply = prelit.function(lambda x: math.erf(x))
        pickle.loads(pickle.dumps(apply))  # as Dask does to name a task
        FACTOR = 3
        print(apply(1.0))
        """
    )
    assert run("main.py") == ["3.0"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_function_sent_by_name_follows_the_senders_overloads(project, run, method):
    project.write(
        main=f"""
        import multiprocessing

        def special(x):
            return 0

        @prelit.function
        def apply(f):
            return f(1.0)

        def task(kernel, f):
            return kernel(f)

        if __name__ == "__main__":
            with multiprocessing.get_context({method!r}).Pool(1) as pool:
                prelit.overload(special, float)(lambda x: 10)
                print(pool.apply(task, (apply, special)))
                prelit.overload(special, float)(lambda x: 20)
                print(pool.apply(task, (apply, special)))
        """
    )
    assert run("main.py") == ["10", "20"]


def test_a_function_sent_by_value_brings_its_overloads(project, run):
    project.write(
        sender="""
        import cloudpickle

        def special(x):
            return 0

        prelit.overload(special, float)(lambda x: 10)
        apply = prelit.function(lambda f: f(1.0))
        with open("tasks", "wb") as file:
            cloudpickle.dump([(apply, special), (special, apply)], file)
            cloudpickle.dump((special, apply), file)
        """,
        worker="""
        import cloudpickle
        with open("tasks", "rb") as file:
            (apply, special), _ = cloudpickle.load(file)
            again, apply_again = cloudpickle.load(file)
        forwarded = cloudpickle.loads(cloudpickle.dumps(special))
        print(apply(special), apply_again(again), apply(forwarded), special(1.0))
        """,
    )
    run("sender.py")
    assert " ".join(run("worker.py")) == "10 10 10 0"


def test_a_function_defined_again_inherits_no_overloads(project, run):
    project.write(
        main="""
        import pickle
        for is_first in True, False:  # as when a cell runs twice
            def special(x):
                return 0
            if is_first:
                prelit.overload(special, float)(lambda x: 10)
        apply = prelit.function(lambda f: f(1.0))
        print(pickle.loads(pickle.dumps(apply))(special))
        """
    )
    assert run("main.py") == ["0"]


def test_a_task_that_defines_a_kernel_needs_its_script(project, run):
    project.write(
        sender="""
        import cloudpickle
        def task():
            return prelit.function(lambda: 7)()
        with open("task.pickle", "wb") as file:
            cloudpickle.dump(task, file)
        """
    )
    run("sender.py")
    step = "import pickle; pickle.load(open('task.pickle', 'rb'))()"
    assert project.run(step, PRELIT_CACHE_DIR="first") == compiled(7)
    (project.folder / "sender.py").unlink()
    assert "source of `<lambda>` is not available" in project.run(step).value


def test_a_notebooks_kernel(project, run):
    pytest.importorskip("IPython")
    cells = [
        "import cloudpickle, prelit\ndef helper(x):\n    return x + 1",
        "def passed(x):\n    return 10 * x",
        "%%time\n@prelit.kernel\ndef apply(out, f):\n    out[0] = f(helper(1))",
        "def helper(x):\n    return x + 2",
        "open('task.pickle', 'wb').write(cloudpickle.dumps((apply, passed)))",
    ]
    project.write(
        session=f"""
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        for cell in {cells!r}:
            assert shell.run_cell(cell, store_history=True).success
        """
    )
    run("session.py", IPYTHONDIR=str(project.folder / "ipython"))
    step = "import pickle; launch(*pickle.load(open('task.pickle', 'rb')))"
    assert project.run(step) == compiled(30)


def test_another_version_is_refused(project):
    project.write(sender="import pickle\ndata = pickle.dumps(prelit.function(lambda: 1))")
    with project.start() as process:
        process.do("import sender, pickle, prelit.pickling as pickling")
        assert process("pickle.loads(sender.data)()").value == 1
        process.do("pickling.MAGIC_NUMBER = b'next'")
        assert "another version of Python" in process("pickle.loads(sender.data)").value
    from prelit.pickling import unpickle

    with pytest.raises(pickle.UnpicklingError, match="later release"):
        unpickle(3, b"", [])


def test_a_copy_is_the_kernel_itself():
    kernel = prelit.kernel(lambda: None)
    assert copy.copy(kernel) is copy.deepcopy([kernel])[0] is kernel
