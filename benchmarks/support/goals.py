"""Rows that hold a figure against its goal."""

from benchmarks.support.markdown_table import print_table


def at_most(figure, value, limit):
    return figure, f"{value:.3f}", f"at most {limit}", yes_or_no(value <= limit)


def at_least(figure, value, limit):
    return figure, f"{value:.3f}", f"at least {limit}", yes_or_no(value >= limit)


def yes_or_no(truth):
    return "yes" if truth else "no"


def print_goals(goals):
    print_table("Goals", ("figure", "measured", "goal", "met"), goals)
