"""The pictures show what the kernel did, and refuse what they cannot show."""

import pytest
import torch

from ladder.display import trace as trace_display
from ladder.display import trace_pictures
from ladder.display.trace_pictures import draw_banks, draw_sectors, draw_threads


def test_each_element_gets_the_thread_that_touched_it(traced):
    trace = traced("transpose", 8, out=torch.zeros(64, 64))
    first, several = trace_pictures._first_threads(trace.launches[0], trace.tensors["out"], "store")
    assert first[:2, :3].tolist() == [[0, 8, 16], [1, 9, 17]] and first[8, 0] == 64
    assert not several.any()
    assert "data:image/png" in draw_threads(trace).html


def test_wide_shared_and_missing_accesses(traced):
    def loads(trace):
        return trace_pictures._first_threads(trace.launches[0], trace.tensors["x"], "load")

    first, _ = loads(traced("wide", x=torch.ones(130)))
    assert first.ravel()[:130].tolist() == [i // 4 for i in range(128)] + [-1, -1]
    assert loads(traced("strided", 0, 1, x=torch.ones(3)))[1].tolist() == [[False, True, False]]


def test_captions_give_the_cost_of_the_worst_request(traced):
    assert "moves 8 sectors for 128 bytes" in repr(draw_sectors(traced("strided", 2)))
    assert "32 passes: 31 bank conflicts" in repr(draw_banks(traced("tiled", 32), "// drain"))
    assert "4 passes: 2 bank conflicts" in repr(draw_banks(traced("banks", 2, 8)))


def test_what_cannot_be_drawn_is_refused(traced):
    trace = traced("strided", 1, out=torch.zeros(2**17))
    with pytest.raises(ValueError, match="too large to draw"):
        draw_threads(trace)
    with pytest.raises(LookupError, match="there are x, out, result"):
        draw_threads(trace, "y")
    with pytest.raises(LookupError, match="no load in shared memory"):
        draw_banks(trace)


def test_source_stays_text_in_html(traced):
    trace = traced("tiled", 32)
    assert "y &lt; 32" in trace_display.html(trace)
    assert trace_display.plain(trace) == "[Trace of tiled: bank-conflicts]"
