"""The verifier rejects a breach of each invariant in its header."""

import pytest

from prelit_compiler.ir.parser import parse_function
from prelit_compiler.ir.stages import Stage
from prelit_compiler.ir.verifier import InvalidIR, verify

#: A valid function, with a slot for one more operation at each of three places.
SAMPLE = """
function sample(%n: i64, %real: f32, %half: f16, %pointer: global*) -> ^end() {{
  %total: i64 = add %n, %n
  loop ^head(%counter: i64) from 0 -> ^after() {{
    %next: i64 = add %counter, 1
    %goes_on: bool = less %next, %total
    if %goes_on -> ^join() {{
      {stay}
    }} else {{
      jump ^after
    }}
    jump ^head %next
  }}
  {added}
  {last}
}}
function helper(%n: i64) -> ^end() {{
  {helper}
}}
"""


def sample(added="", stay="jump ^join", last="jump ^end", helper="jump ^end"):
    return parse_function(SAMPLE.format(added=added, stay=stay, last=last, helper=helper))


def construct(header, *regions):
    return header + " {\n" + "\n} else {\n".join(regions) + "\n}"


BREACHES = {
    "not in scope": [{"added": "%x: i64 = negate %next"}],
    "is empty": [{"stay": ""}],
    "misplaced": [{"last": ""}, {"added": "unreachable"}],
    "foreign label": [{"last": "jump ^after"}, {"stay": "jump ^head %next"}],
    "wrong types": [
        {"added": "%x: i64 = add %n, %real"},
        {"added": "%x: i64 = add %n"},
        {"added": "add %n, %n"},
        {"added": "%x: i64 = divide %n, %n"},
        {"added": "%x: i64 = less %n, %n"},
        {"added": "%x: i64 = select %n, %n, %n"},
        {"added": "%x: i64 = load %n"},
        {"added": "%x: f16 = add %half, %half"},
        {"added": "%x: bool = less %half, %half"},
        {"added": construct("if %n -> ^x()", "jump ^x", "jump ^x")},
        {"added": construct("loop ^x(%x: i64) from %real -> ^y()", "jump ^y")},
        {"added": "call helper -> ^x()"},
        {"added": "call helper %n -> ^x(%x: i64)"},
        {"stay": "jump ^join %n"},
    ],
    "out of range": [{"added": f"%x: i64 = add %n, {1 << 63}"}],
    "wrong attribute": [
        {"added": "%x: i64 = add [counted] %n, %n"},
        {"added": "%x: f32 = math %real"},
        {"added": "%x: i64 = query [invented 0]"},
        {"added": "%x: i64 = atomic [invented] %pointer, %n"},
        {"added": "%x: i64 = input [argument 1 leaf 0]"},
    ],
}


def test_the_sample_is_valid():
    verify(sample(added="call helper %n -> ^x()"), Stage.TYPED)


@pytest.mark.parametrize(
    ("problem", "breach"), [(problem, each) for problem in BREACHES for each in BREACHES[problem]]
)
def test_a_breach_is_rejected(problem, breach):
    with pytest.raises(InvalidIR, match=problem):
        verify(sample(**breach), Stage.TYPED)


def test_a_value_has_one_definition_before_its_uses():
    twice, early = sample(), sample(added="%x: i64 = negate %total")
    twice.body.insert(0, twice.body[0])
    early.body.insert(0, early.body.pop(-2))
    for function, problem in (twice, "defined twice"), (early, "not in scope"):
        with pytest.raises(InvalidIR, match=problem):
            verify(function, Stage.TYPED)


def test_callees_are_verified_too():
    with pytest.raises(InvalidIR, match="misplaced"):
        verify(sample("call helper %n -> ^x()", helper="%x: i64 = negate %n"), Stage.TYPED)


def test_a_prologue_only_computes_and_checks():
    text = construct("kernel k rank 1 -> ^end()", construct("prologue", "barrier") + "\njump ^end")
    with pytest.raises(InvalidIR, match="`barrier` is misplaced in the prologue"):
        verify(parse_function(text), Stage.INLINED)


@pytest.mark.parametrize(
    ("added", "first", "last"),
    [
        ("%x: owner* = catch\nrelease %x", Stage.COUNTED, Stage.TARGET),
        ('%x: i64 = input ["n" leaf 0]', Stage.TYPED, Stage.INLINED),
        ("store [update] %pointer, %n", Stage.TYPED, Stage.BOUND),
        ("check_exact [OverflowError] True, %n", Stage.TYPED, Stage.RACE_FREE),
        ("check_index [IndexError] %n, %total", Stage.CHECKED, Stage.TARGET),
        ("%x: i64 = share %n", Stage.TARGET, Stage.TARGET),
        ("barrier [watchful]", Stage.TARGET, Stage.TARGET),
    ],
)
def test_an_operation_is_legal_only_at_its_stages(added, first, last):
    for stage in Stage:
        if first <= stage <= last:
            verify(sample(added), stage)
        else:
            with pytest.raises(InvalidIR, match=f"is not legal at the stage {stage.name}"):
                verify(sample(added), stage)
