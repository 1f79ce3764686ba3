import pytest

from prelit_test_support.generated.agreement import assert_agreement
from prelit_test_support.generated.random_integer_kernels import assert_as_python
from prelit_test_support.sampling import is_whole


@pytest.mark.sampled
@pytest.mark.parametrize(("runtime", "few", "many"), [("intel-opencl", 12, 400), ("pocl", 4, 200)])
def test_opencl_and_the_interpreter_agree(on_runtime, runtime, few, many):
    assert_agreement(on_runtime(runtime), many if is_whole() else few)


@pytest.mark.sampled
def test_integers_on_opencl_are_as_in_python(on_runtime):
    assert_as_python(on_runtime("intel-opencl"), 200 if is_whole() else 8)
