"""What a measurement found.

`files` stores these classes field by field, so their fields are the format of a results file.
"""

from prelit_harness.results.explanation import Explanation
from prelit_harness.results.latency import Latency
from prelit_harness.results.matrix import Matrix

Result = Latency | Matrix | Explanation
