"""Prometheus's two formats."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._formats import metrics
from plugins.module_utils._formats.source import FormatError
from tests.support.world import FIXTURES

#: Four families, as an API server of Kubernetes 1.34 has sent them.
PAGE = (FIXTURES / "metrics.pb").read_bytes()
ERRORS, STARTED = "apiserver_tls_handshake_errors_total", "process_start_time_seconds"


def test_text():
    page = b'a_total 2\na_total_more 9\nb{x="1"} 1e+03\nb{x="2"} 1\n'
    page += b'h_bucket{le="0.01"} 90\nh_bucket{le="0.02"} 100\nh_bucket{le="+Inf"} 100\n'
    assert [metrics.value(page, name) for name in ("a_total", "b", "c")] == [2, 1001, None]
    assert metrics.quantile(metrics.histogram(page, "h"), 0.99) == pytest.approx(0.019)
    assert metrics.quantile([], 0.99) is None


def test_a_counter_a_gauge_and_a_sum_over_labels_in_the_binary_format():
    found = metrics.totals(PAGE, (ERRORS, STARTED, "apiserver_current_inflight_requests", "absent"))
    assert found == {ERRORS: 3, STARTED: 1798763977.8, "apiserver_current_inflight_requests": 2}


@pytest.mark.parametrize(
    ("page", "name"),
    [(PAGE[:-1], STARTED), (PAGE, "go_gc_duration_seconds"), (f"# HELP {ERRORS}\n{ERRORS} 1\n".encode(), ERRORS)],
    ids=["cut off", "a summary", "text"],
)
def test_what_cannot_be_read_gives_no_number(page, name):
    with pytest.raises(FormatError):
        metrics.totals(page, [name])


@given(st.integers(0, len(PAGE) - 1), st.binary(min_size=1, max_size=4))
def test_damage_raises_nothing_but_an_error_of_the_format(at, damage):
    with suppress(FormatError):
        assert set(metrics.totals(PAGE[:at] + damage + PAGE[at + len(damage) :], [ERRORS])) <= {ERRORS}
