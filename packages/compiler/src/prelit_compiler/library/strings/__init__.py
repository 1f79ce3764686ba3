"""Strings as run-time values, in sequential code on the CPU.

A string is a view of 4-byte code points: their address, their number, and their owner. An index or
a plain slice is therefore another view, and equal strings have equal bytes. A constant lies in the
code and has no owner. What inner loops need is done here, and all else by Python's own methods.
"""
