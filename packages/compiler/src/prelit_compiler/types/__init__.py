"""The types of the language. A typed value is a type and its *leaves*, the scalars of the IR."""
