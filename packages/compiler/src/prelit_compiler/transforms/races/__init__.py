"""Keep work-items from losing each other's writes. `resolve` is the pass.

`indivisible` makes an augmented assignment to an element one step, unless `separation` proves that
no other item updates that element. `collisions` refuses a kernel whose items are sure to meet in
any other way.
"""
