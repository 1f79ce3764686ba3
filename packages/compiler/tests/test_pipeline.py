"""Dumping and verifying between the passes."""

import re

import numpy as np
import pytest

from prelit_abi.language import global_index
from prelit_compiler.ir.parser import parse_function
from prelit_compiler.ir.stages import Stage
from prelit_compiler.ir.verifier import InvalidIR
from prelit_compiler.pipeline import run_passes
from prelit_compiler.transforms.passes import Pass

X = np.zeros(8, np.float32)


def clear(x):
    x[global_index()] = 0


def test_the_ir_is_dumped_after_the_passes_that_are_named(compiled, monkeypatch, capsys):
    compiled(clear, X)
    assert capsys.readouterr().err == ""
    monkeypatch.setenv("PRELIT_DUMP_IR", "simplify-checks, infer")
    compiled(clear, X)
    _, first, typed, second, checked = re.split(r"; after (\S+)\n", capsys.readouterr().err)
    assert (first, second) == ("infer", "simplify-checks")
    assert "wrap_index" in typed and "check_index" not in typed
    assert "check_index" in checked and "wrap_index" not in checked


def test_a_name_that_is_no_pass_is_refused_with_the_choices(compiled, monkeypatch):
    monkeypatch.setenv("PRELIT_DUMP_IR", "inlining")
    with pytest.raises(ValueError, match=r"'inlining'.*choose from infer, inline, expand-math"):
        compiled(clear, X)


def test_the_verifier_names_the_pass_that_left_what_its_stage_forbids(monkeypatch):
    kernel = parse_function("""
        kernel k rank 1 -> ^end() {
          %x: i64 = input ["n" leaf 0]
          jump ^end
        }
    """)
    passes = [Pass("harmless", lambda _: None), Pass("lazy", lambda _: None, Stage.BOUND)]
    with pytest.raises(InvalidIR, match=r"(?s)is not legal.*after the pass lazy"):
        run_passes(kernel, passes)
    monkeypatch.delenv("PRELIT_VERIFY_IR")
    run_passes(kernel, passes)
