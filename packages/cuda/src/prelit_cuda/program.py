"""Turn PTX into a cubin, load that, and launch it."""

from __future__ import annotations

import ctypes
from ctypes import addressof, c_size_t, c_uint, c_void_p

from prelit.device.interface import DriverError, Program, Submit, Triple
from prelit_cuda import api
from prelit_cuda.context import Context

_LOG_BYTES = 16384


def assemble(context: Context, ptx: bytes) -> bytes:
    """The driver could load PTX itself, but only its linker hands the cubin back."""
    log = ctypes.create_string_buffer(_LOG_BYTES)
    # The driver writes to `values` until the link is destroyed.
    options = (c_uint * 2)(api.CU_JIT_ERROR_LOG_BUFFER, api.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
    values = (c_void_p * 2)(addressof(log), _LOG_BYTES - 1)
    link, cubin, size = c_void_p(), c_void_p(), c_size_t()
    context.call("cuLinkCreate_v2", len(options), options, values, link)
    try:
        text = ptx + b"\0"
        source = (api.CU_JIT_INPUT_PTX, text, len(text), b"kernel.ptx")
        context.call("cuLinkAddData_v2", link, *source, 0, None, None)
        context.call("cuLinkComplete", link, cubin, size)
        return ctypes.string_at(cubin, size.value)
    except DriverError as error:
        raise DriverError(f"{error}\n{log.value.decode(errors='replace')}".strip()) from None
    finally:
        context.call("cuLinkDestroy", link)


class CUDAProgram(Program):
    def __init__(self, context: Context, stream: int, cubin: bytes, local_bytes: int) -> None:
        self._context = context
        self._stream = stream
        self._cubin = cubin
        self._local_bytes = local_bytes
        module = context.ask("cuModuleLoadData", cubin)
        self._function = context.ask("cuModuleGetFunction", module, b"kernel")
        self.group_limit = self._attribute(api.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)

    def _attribute(self, number: int) -> int:
        return int(self._context.ask("cuFuncGetAttribute", number, self._function))

    def binary(self) -> bytes:
        return self._cubin

    def submitter(self, block_bytes: int, has_local_memory: bool) -> Submit:
        context, function, stream = self._context, c_void_p(self._function), c_void_p(self._stream)
        if has_local_memory:
            # A launch may ask for more than 48 KiB only after this.
            limit = api.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            static = self._attribute(api.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
            context.call("cuFuncSetAttribute", function, limit, self._local_bytes - static)
        # Given as one buffer, the parameters have a size that the driver can check.
        # It is a list of keys and values, and here the size that it points to lies past its end.
        extra = (c_void_p * 6)()
        size_address = addressof(extra) + 5 * ctypes.sizeof(c_void_p)
        extra[0:2] = [api.CU_LAUNCH_PARAM_BUFFER_POINTER, None]  # each launch fills in its block
        extra[2:4] = [api.CU_LAUNCH_PARAM_BUFFER_SIZE, size_address]
        extra[4:6] = [api.CU_LAUNCH_PARAM_END, block_bytes]
        # Declaring the parameters' types would treble the cost. Without them an int has 32 bits.
        launch = context.driver.library["cuLaunchKernel"]

        def submit(block: int, groups: Triple, size: Triple, local_bytes: int) -> None:
            extra[1] = block
            groups_x, groups_y, groups_z = groups
            x, y, z = size
            if launch(
                function, groups_x, groups_y, groups_z, x, y, z, local_bytes, stream, None, extra
            ):
                # Nothing was launched. Most often this thread has another context, or none.
                shape = (*groups, *size, local_bytes)
                context.call("cuLaunchKernel", function, *shape, stream, None, extra)

        return submit
