"""The back-end's own interface: its devices, and choosing it for a launch."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import prelit
from prelit import global_index, kernel, overload
from prelit.testing.group import ITEMS, Group, assert_values, sample


@kernel
def _advance(data, step):
    data[global_index()] = 2 * data[global_index()] + step


class Devices(Group):
    def test_devices_are_named(self):
        names = self.device.devices()
        assert names
        assert all(isinstance(name, str) and name for name in names), names

    def test_devices_belong_to_one_backend_object(self):
        assert prelit.backend(self.backend) is prelit.backend(self.device)
        assert self.zeros(3).backend is self.device

    def test_devices_run_launches_in_order(self):
        data = self.zeros(ITEMS)
        for step in (1, 0, 1, 1, 0, 0, 1):
            _advance(data, step, ndrange=ITEMS)
        # Nothing has synchronised: the copy must wait.
        assert_values(data, np.full(ITEMS, 0b1011001))

    def test_devices_copy_numpy_arguments_in_and_back(self):
        data = sample(np.int64)
        _advance(data, 1, ndrange=ITEMS, backend=self.backend)
        assert_values(data, 2 * sample() + 1)

    def test_devices_are_chosen_by_the_arrays(self):
        def marker():
            return 1

        @overload(marker, backend=self.device.name)
        def on_this_backend():
            return 2

        @overload(marker, backend="interpreter" if self.device.name == "cpu" else "cpu")
        def on_another_backend():
            return 3

        @kernel
        def mark(out):
            out[global_index()] = marker()

        out = self.zeros(ITEMS)
        mark(out, ndrange=ITEMS)
        assert_values(out, np.full(ITEMS, 2))

    def test_devices_take_launches_from_several_threads(self):
        def run(step):
            data = self.zeros(ITEMS)
            for _ in range(3):
                _advance(data, step, ndrange=ITEMS)
            return data.to_numpy()

        with ThreadPoolExecutor(4) as pool:
            results = np.array(list(pool.map(run, range(8))))
        assert_values(results, np.outer(7 * np.arange(8), np.ones(ITEMS)))
