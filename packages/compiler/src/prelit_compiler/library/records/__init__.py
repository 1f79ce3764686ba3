"""Instances of dataclasses that lie on the heap, because they change or refer to each other.

A record starts as a value. When one is assigned to, compared with `is`, or found to contain its own
kind, its class is given a `Layout`, and the program is inferred again. From then on the constructor
makes a block, whose type is just the class. A store that does not fit widens the layout likewise.
"""
