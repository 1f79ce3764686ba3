"""The GPU back-ends, each beside its usual alternatives."""
