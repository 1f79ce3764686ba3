import prelit.testing


class TestCPU(prelit.testing.Conformance):
    backend = "cpu"
