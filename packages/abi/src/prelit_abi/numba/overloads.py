"""The table of what `numba.extending` has added, which the compiler asks as one specialiser."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from prelit_abi.numba.implementations import Implementation, Question, Specialiser

#: Takes a question, and whether it will be asked again with literals in place of the constants.
#: Gives None if it is not meant for these types.
Template = Callable[[Question, bool], Implementation | str | None]
LAYOUTS = "layouts"


class Overloads(Specialiser):
    """A subject is ("object", function), or else ("method" | "attribute", name)."""

    def __init__(self) -> None:
        self._templates: dict[Any, list[Template]] = {}
        self._subjects: list[object] = []  # which keeps their ids valid
        #: The ids of the templates that show the types to a program's own function.
        self._reading_types: set[int] = set()

    def add(self, subject: tuple[str, Any], template: Template, reads_types: bool = False) -> None:
        if reads_types:
            self._reading_types.add(id(template))
        self._subjects.append(subject)
        self._templates.setdefault(_key_of(subject), []).append(template)

    def _answer(self, question: Any) -> Any:
        """Without a call's details, say whether the subject has any. Else None if none applies.

        With `LAYOUTS` and a count after the details, say which arrays' layouts affect the answer.
        """
        subject, *details = question
        templates = self._templates.get(_key_of(subject), [])
        if not details:
            return bool(templates)
        call, has_literals, _, *rest = details
        choose = partial(_choose, templates, has_literals)
        if self._reading_types.isdisjoint(map(id, templates)):
            return () if rest else choose(call)
        from prelit_abi.numba.layouts import choose_for_any_items, deciding_arrays

        if rest:
            return deciding_arrays(choose, call, rest[-1])
        return choose_for_any_items(choose, call)


def _choose(
    templates: list[Template], has_literals: bool, call: Question
) -> Implementation | str | None:
    refusals = []
    for template in templates:
        answer = template(call, has_literals)
        if isinstance(answer, Implementation):
            return answer
        refusals += [answer] if answer else []
    return "\n".join(refusals) or None


def _key_of(subject: tuple[str, Any]) -> object:
    kind, detail = subject
    return id(detail) if kind == "object" else subject


OVERLOADS = Overloads()
