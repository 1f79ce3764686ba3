import pytest

from prelit_test_support.generated.agreement import assert_agreement
from prelit_test_support.generated.random_integer_kernels import assert_as_python
from prelit_test_support.sampling import is_whole


@pytest.mark.sampled
def test_cuda_and_the_interpreter_agree(driver):
    assert_agreement("cuda", 150 if is_whole() else 8)


@pytest.mark.sampled
def test_integers_on_cuda_are_as_in_python(driver):
    assert_as_python("cuda", 150 if is_whole() else 8)
