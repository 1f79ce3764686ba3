"""Every test needs the shared helpers: `pip install --editable tests/support`."""

pytest_plugins = [
    "prelit_test_support.isolation",
    "prelit_test_support.sampling",
    "prelit_test_support.sweeps",
]
