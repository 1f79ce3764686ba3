"""PyTorch's tensors and JAX's arrays, on the CPU. `tox -e interoperability-heavy` installs them."""

import numpy as np
import pytest

import prelit
from prelit.interop.foreign import view

torch = pytest.importorskip("torch")
jax = pytest.importorskip("jax")
each_backend = pytest.mark.parametrize("backend", ["cpu", "interpreter"])


@prelit.kernel
def copy(target, source):
    i = prelit.global_index()
    target[i] = source[i]


@each_backend
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", "complex64"])
def test_tensors_are_written_in_place(dtype, backend):
    whole = torch.zeros((4, 3), dtype=getattr(torch, dtype))
    source = torch.arange(6).reshape(3, 2).to(whole.dtype)
    copy(whole[1::2].T, source, ndrange=(3, 2), backend=backend)
    assert torch.equal(whole[1::2].T, source)
    assert not whole[::2].any()


def test_a_tensor_can_be_resized_between_launches():
    tensor = torch.zeros(2)
    for size in 2, 100_000, 0:
        copy(tensor.resize_(size), np.ones(size), ndrange=size)
        assert tensor.sum() == size


@each_backend
def test_tensors_that_require_gradients_are_only_read(backend):
    out, weights = torch.zeros(2), torch.ones(2)
    copy(weights, out + 3, ndrange=2, backend=backend)  # leaves a plan that writes tensors
    for tracked in weights.requires_grad_(), torch.nn.Parameter(weights), weights * 1:
        copy(out.zero_(), tracked, ndrange=2, backend=backend)
        assert out.tolist() == [3, 3]
        with pytest.raises(ValueError, match=r"`target`.* read-only"):
            copy(tracked, out + 1, ndrange=2, backend=backend)
    copy(weights.detach(), out + 1, ndrange=2, backend=backend)
    assert weights.tolist() == [4, 4]


@pytest.mark.parametrize(
    "overwrite",
    [
        lambda tensor: copy(tensor, np.zeros(2), ndrange=2),
        lambda tensor: copy(tensor, np.zeros(2), ndrange=2, backend="interpreter"),
        lambda tensor: prelit.algorithms.map(abs, np.zeros(2), out=tensor),
    ],
)
def test_autograd_notices_that_a_saved_tensor_was_overwritten(overwrite):
    weights = torch.ones(2, requires_grad=True)
    for _ in range(2):  # the second time through a plan
        factors = torch.full((2,), 3.0)
        loss = (weights * factors).sum()
        copy(np.zeros(2), factors, ndrange=2)
        assert torch.autograd.grad(loss, weights, retain_graph=True)[0].tolist() == [3, 3]
        overwrite(factors)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with torch.inference_mode():
        overwrite(untracked := torch.ones(2))
    assert not untracked.any()


@pytest.mark.filterwarnings("ignore:Accessing the data pointer of FakeTensor")
def test_tensors_whose_memory_is_not_their_values_are_refused():
    z, out = torch.tensor([1 + 2j, 3 + 4j]), np.zeros(2, np.complex64)
    copy(out, z, ndrange=2)
    copy(out, z.imag, ndrange=2)  # each of these leaves a plan that would fit
    with torch._subclasses.FakeTensorMode():
        fake = torch.ones(2)
    for message, tensor in [
        ("resolve_conj", z.conj()),
        ("resolve_neg", z.conj().imag),
        ("layout", torch.ones(2).to_sparse()),
        ("dtype", torch.ones(2, dtype=torch.bfloat16)),
        ("meta", torch.ones(2, device="meta")),
        ("", torch._efficientzerotensor(2)),
        ("", fake),
    ]:
        with pytest.raises(TypeError, match=f"argument `source` .*in place: .*{message}"):
            copy(out, tensor, ndrange=2)
    copy(out, z.conj().imag.resolve_neg(), ndrange=2)
    assert out.tolist() == [-2, -4]


@each_backend
def test_a_captured_tensor_is_an_array(backend):
    table = torch.ones(2, 3)
    look = prelit.function(lambda: table.size + table[1, 2])
    assert look(backend=backend) == 7
    table += 1
    assert look(backend=backend) == 8


@each_backend
def test_jax_arrays_are_read_in_place_and_never_written(backend):
    array, out = jax.numpy.arange(6.0).reshape(2, 3) + 1, np.zeros((2, 3), np.float32)
    copy(out, array, ndrange=(2, 3), backend=backend)
    assert out.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert view(array).ctypes.data == array.unsafe_buffer_pointer()
    with pytest.raises(ValueError, match=r"`target`.* read-only"):
        copy(array, -out, ndrange=(2, 3), backend=backend)
    assert array.tolist() == out.tolist()


def test_jax_arrays_without_usable_values_are_refused():
    out, deleted = np.zeros(2), jax.numpy.ones(2)
    deleted.delete()
    for array in deleted, jax.numpy.ones(2, "bfloat16"):
        with pytest.raises(TypeError, match="argument `source`"):
            copy(out, array, ndrange=2)
    with pytest.raises(TypeError, match="argument `source`"):
        jax.jit(lambda tracer: copy(out, tracer, ndrange=2))(out)


def test_both_take_our_arrays_by_dlpack():
    ours = prelit.backend("cpu").zeros(2, np.float32)
    tensor = torch.from_dlpack(ours)
    copy(ours, np.array([1, 2]), ndrange=2)
    assert tensor.tolist() == jax.numpy.from_dlpack(ours).tolist() == [1, 2]
