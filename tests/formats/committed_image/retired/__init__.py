"""Its image is of version 2, in which `quotient` gives 0 for a zero divisor. Never renew it."""

import prelit


@prelit.function
def quotient(a, b):
    return a // b


@prelit.workload
def result():
    try:
        return quotient(7, 0)
    except ZeroDivisionError:
        return "ZeroDivisionError"
