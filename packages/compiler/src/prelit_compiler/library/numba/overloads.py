"""Ask what `numba.extending` has added for a call, a method or an attribute."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from prelit_abi.numba.forms import Form
from prelit_abi.numba.overloads import LAYOUTS
from prelit_compiler.frontend.capture import ask, observe
from prelit_compiler.frontend.frame import Frame, Keywords
from prelit_compiler.frontend.recorder import Path
from prelit_compiler.ir.despecialised import require_constant
from prelit_compiler.library.numba.forms import form_of
from prelit_compiler.library.numba.layouts import doubtful_arrays
from prelit_compiler.types.heap import Collection
from prelit_compiler.types.objects import Static
from prelit_compiler.types.values import Typed

_TABLE = Path(None, "named", "prelit_abi.numba.overloads:OVERLOADS")


def has_overloads(frame: Frame, subject: tuple[str, Any]) -> bool:
    is_unnamed = subject[0] == "object" and frame.inference.recorder.reference(subject[1]) is None
    return not is_unnamed and bool(_ask(frame, subject).constant)


def find_implementation(
    frame: Frame,
    subject: tuple[str, Any],
    arguments: Sequence[Typed],
    keywords: Keywords,
    others: Sequence[int] = (),
) -> Typed:
    """Return it, or else None or a refusal as a static value.

    `others` has the numbers of the doubtful arrays that lack the layout in their forms.
    """

    def put(call: Any, *details: Any) -> Typed:
        if others:
            from prelit_abi.numba.layouts import with_other_layouts

            call = with_other_layouts(call, others)
        return _ask(frame, subject, call, *details)

    return with_literals_if_needed(frame, put, arguments, keywords)


def arrays_that_decide(
    frame: Frame, subject: tuple[str, Any], arguments: Sequence[Typed], keywords: Keywords
) -> dict[int, Typed]:
    """By their numbers, the doubtful arrays whose layouts affect the choice of implementation."""
    doubtful = list(doubtful_arrays([*arguments, *keywords.values()]))
    found: dict[int, Typed] = {}

    def put(*details: Any) -> Typed:
        answers = _ask(frame, subject, *details, LAYOUTS, len(doubtful)).members
        found.update({n: doubtful[n] for n, answer in enumerate(answers) if answer.constant})
        return _ask(frame, subject, *details)

    if doubtful:
        with_literals_if_needed(frame, put, arguments, keywords)
    return found


def with_literals_if_needed(
    frame: Frame, put: Callable[..., Typed], arguments: Sequence[Typed], keywords: Keywords
) -> Typed:
    """`put` asks about a call. Only if that is refused are the constants told as literals."""

    def call_with(form: Any) -> Any:
        return tuple(map(form, arguments)), tuple((k, form(x)) for k, x in keywords.items())

    def attempt(call: Any, has_literals: bool) -> Typed:
        # The text tells 1 from True.
        return put(call, has_literals, repr(_literals_in(call)))

    plain = call_with(lambda value: _mixed_display(frame, value) or form_of(frame, value.type))
    literal = call_with(lambda value: _literal_form(frame, value))
    answer = attempt(plain, literal != plain)
    if not isinstance(answer.object, str | None):
        return answer
    require_constant(*(leaf for each in (*arguments, *keywords.values()) for leaf in each.leaves))
    return answer if literal == plain else attempt(literal, False)


def _ask(frame: Frame, subject: tuple[str, Any], *details: Any) -> Typed:
    kind, detail = subject
    subject = kind, Static(detail) if kind == "object" else detail
    return ask(frame, observe(frame, _TABLE), (subject, *details))


def _mixed_display(frame: Frame, value: Typed) -> Form | None:
    """The form of a list or a dict whose items share no type. Its constants are always literals."""
    is_dict = value.kind == "view" and value.type.python_class is dict
    if not (is_dict or value.is_list):
        return None
    kind = "literal dict" if is_dict else "literal list"
    return kind, *(_literal_form(frame, each) for each in value.members)


def _literal_form(frame: Frame, value: Typed) -> Form:
    if display := _mixed_display(frame, value):
        return display
    if value.kind == "tuple":
        return "tuple", *(_literal_form(frame, each) for each in value.members)
    if type(value.object) is str:
        return "literal", value.object
    form = form_of(frame, value.type)
    if items := initial_items(frame, value):
        return "initialised", form, items
    if value.constant is None or form not in ("int64", "bool_"):
        return form
    return "literal", bool(value.constant) if form == "bool_" else int(value.constant)


def initial_items(frame: Frame, value: Typed) -> Form | None:
    """If this function made the container from a display of literals, the form of those."""
    items = frame.displays.get(value.leaf) if issubclass(value.type.cls, Collection) else None
    form = items and _literal_form(frame, items)
    return form if form and _is_literal(form) else None


def _is_literal(form: Form) -> bool:
    if form[0] == "tuple":
        return len(form) > 1 and all(map(_is_literal, form[1:]))
    return form[0] == "literal"


def _literals_in(forms: Any) -> list[Any]:
    if type(forms) is not tuple:
        return []
    return [forms[1]] if forms[:1] == ("literal",) else [x for y in forms for x in _literals_in(y)]
