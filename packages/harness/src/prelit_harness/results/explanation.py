"""The result of `prelit explain`."""

from __future__ import annotations

from dataclasses import dataclass

from prelit_harness.results.profile import Profile
from prelit_harness.results.samples import Subject


@dataclass(frozen=True)
class Explanation:
    subject: Subject
    profile: Profile
    #: Why the program did not succeed, or "".
    failure: str = ""
