"""Python's object model: what a class does to the attributes and operators of its instances."""
