"""Put results into words and tables, for the terminal, Markdown and HTML alike."""

from prelit_harness.render.summaries.latency import summarise_latency
from prelit_harness.render.summaries.matrix import summarise_matrix
from prelit_harness.render.summaries.profile import summarise_explanation
from prelit_harness.render.summary import Summary
from prelit_harness.results import Result
from prelit_harness.results.explanation import Explanation
from prelit_harness.results.latency import Latency


def summarise(result: Result) -> Summary:
    if isinstance(result, Explanation):
        return summarise_explanation(result)
    return summarise_latency(result) if isinstance(result, Latency) else summarise_matrix(result)
