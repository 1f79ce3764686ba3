"""The `math` module, and the elementary functions that a target may lack."""
