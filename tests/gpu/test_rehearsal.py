"""As much of `make test-gpu` as can be tried with no GPU: its jobs, its parsers and its charts."""

import json
import subprocess
import sys

import pytest

import ladder
from ladder.bench import gpu, graphs
from ladder.course import CourseError, recorded
from tests.gpu import nvidia, subjects

PROFILE = """==PROF== Connected to process 7 (/usr/bin/python3)
==PROF== Profiling "turn" - 0: 0%....50%....100% - 1 pass
"ID","Kernel Name","Block Size","Section Name","Metric Name","Metric Unit","Metric Value"
"""


@pytest.mark.parametrize("name", subjects.SOLUTIONS)
def test_solution_jobs_run(name):
    subjects.main("right", name)


@pytest.mark.parametrize("name, wrong", dict.fromkeys(case[1:] for case in subjects.VERDICTS))
def test_simulators_half_of_each_verdict(name, wrong):
    subject = subjects.mistake(name)
    assert bool(ladder.trace(subject.function, *subject.cases[0]).faults) == wrong


@pytest.mark.parametrize("name", subjects.COUNTED)
def test_simulators_half_of_each_count(name):
    subject = subjects.counted(name)
    trace = ladder.trace(subject.function, *subject.cases[0])
    assert trace.loads.sectors and not trace.faults
    assert {launch.kernel.split("<")[0] for launch in trace.launches} <= set(nvidia.kernel_names())


def test_needs_no_notebook_or_test_library():
    absent = "IPython", "hypothesis", "matplotlib", "nbformat", "platformdirs"
    script = f"""import sys, ladder
sys.modules.update(dict.fromkeys({absent!r}))
import ladder.bench.gpu, ladder.bench.runner, ladder.course.climb, tests.gpu.test_card
tests.gpu.subjects.main("right", "add/5_tuned.cu", "negated")"""
    subprocess.run([sys.executable, "-c", script], cwd=subjects.MISTAKES.parents[2], check=True)


@pytest.mark.parametrize(
    "summary, expected",
    [
        ("ERROR SUMMARY: 0 errors", 0),
        ("ERROR SUMMARY: 1 error", 1),
        ("ERROR SUMMARY: 130 errors\n========= ERROR SUMMARY: 30 errors were not printed.", 130),
        ("RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)", 0),
        ("RACECHECK SUMMARY: 2 hazards displayed (1 error, 1 warning)", 2),
    ],
)
def test_reads_compute_sanitizers_summary(summary, expected):
    assert nvidia.complaints(f"========= COMPUTE-SANITIZER\n========= {summary}\n") == expected


def test_adds_up_nsight_computes_launches():
    row = '"{}","turn<32>(A<float, 2>)","(32, 8, 1)","Command line profiler metrics","{}","","{}"\n'
    values = dict(zip(nvidia.METRICS, ["32,768", "1,024", "7", "0"], strict=True))
    log = PROFILE + "".join(row.format(n, *pair) for n in range(2) for pair in values.items())
    expected = {"loads": 65536, "stores": 2048, "shared_loads": 14, "shared_stores": 0}
    assert nvidia.counts(log) == expected


@pytest.mark.parametrize("read", [nvidia.complaints, nvidia.counts])
def test_a_tool_that_did_not_run_is_not_a_pass(read):
    with pytest.raises(AssertionError, match="ERR_NVGPUCTRPERM"):
        read("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission")


def test_bench_peers_agree_with_our_operators(monkeypatch):
    monkeypatch.setattr(gpu, "compiled", lambda function: function)
    rows = [
        *gpu.copies("cpu", 2**15),
        *gpu.three_nn("cpu", 2, 100, 50),
        *gpu.cube_select("cpu", 2, 200),
        *gpu.messages("molecules", graphs.molecules(2), 8),
    ]
    assert {row.target for row in rows} == {0.9, 1, 2, 10}


def test_simulated_times_are_never_recorded_or_drawn(monkeypatch, tmp_path):
    monkeypatch.setattr(recorded, "FILE", tmp_path / "recorded.json")
    with pytest.raises(CourseError, match="nothing to record"):
        recorded.record()
    assert not list(gpu.rows()) and not recorded.FILE.exists()
    assert recorded.climb_time() is None
    assert "<img" not in recorded.index_select_chart().html + recorded.three_nn_chart().html


def test_a_recording_is_drawn_with_its_card(monkeypatch, tmp_path):
    monkeypatch.setattr(recorded, "FILE", tmp_path / "recorded.json")
    for name, size in {"SWEEP_ROWS": (2, 20), "CLOUDS": 1, "QUERIES": 9, "POINTS": 9}.items():
        monkeypatch.setattr(recorded, name, size)
    charts = recorded.index_select_chart, recorded.three_nn_chart
    captions = [repr(chart()) for chart in charts]
    times = {"index_select": recorded.index_select_sweep(), "three_nn": recorded.three_nn_times()}
    label = {"card": "Test <card>", "torch": "2.13", "date": "2027-01-01", "climb": 0.5}
    recorded.FILE.write_text(json.dumps(label | times))
    assert recorded.climb_time() == ("Test <card>", 0.5)
    for chart, caption in zip(charts, captions, strict=True):
        shown = chart()
        assert "<img" in shown.html and "Recorded on" in shown.html
        assert "Test &lt;card&gt;" in shown.html and repr(shown) == caption
