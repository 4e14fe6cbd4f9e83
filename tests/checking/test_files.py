from pathlib import Path

import pytest
import torch

import ladder
from ladder.checking import check_file, verdict

CATALOGUE = Path(__file__).with_name("catalogue.cpp")
REFERENCE = """
import torch

def row_sums(x):
    return x.sum(1)

row_sums_flat = row_sums
row_sums_example = (torch.randn(4, 3),)

def row_sums_flat_inputs():
    yield (torch.randn(5, 2),)
"""


@pytest.fixture
def reference(tmp_path):
    path = tmp_path / "reference.py"
    path.write_text(REFERENCE)
    return path


def test_every_function_that_both_files_define_is_checked(reference):
    verdicts = {name: report.verdict for name, report in check_file(CATALOGUE, reference).items()}
    assert verdicts == {"row_sums": "passed", "row_sums_flat": "failed"}


@pytest.mark.parametrize(
    ("text", "function", "message"),
    [
        ("", None, "defines none of"),
        (REFERENCE, "twice", "reference.py has no function named twice"),
        ("def twice(x): ...", None, "must define twice_example"),
        ("1 / 0", None, "reference.py raised ZeroDivisionError"),
    ],
)
def test_a_bad_reference_file_is_explained(reference, text, function, message):
    reference.write_text(text)
    with pytest.raises(ValueError, match=message):
        check_file(CATALOGUE, reference, function)


def test_without_instruments_the_report_says_what_was_not_tested(monkeypatch):
    monkeypatch.setattr(verdict, "traced_variant", lambda: None)
    monkeypatch.setattr(verdict, "asan_variant", lambda: None)
    module, x = ladder.build(CATALOGUE), torch.randn(4, 3)
    report = ladder.check(module.twice, lambda x: 2 * x, x)
    assert report.ok and {"races", "memory errors"} <= {gap.what for gap in report.not_tested}
    (finding,) = ladder.check(module.twice_dangling, lambda x: 2 * x, x).findings
    assert (finding.kind, finding.line) == ("use-after-free", None)


def test_an_out_function_takes_a_reference_that_only_returns():
    module, example = ladder.build(CATALOGUE), (torch.randn(4, 3), torch.empty(4, 3))
    assert ladder.check(module.twice_out, lambda x, out: 2 * x, *example)
    (finding,) = ladder.check(module.twice_out_lost, lambda x, out: 2 * x, *example).findings
    assert finding.kind == "lost-write"


def test_cuda_that_launches_nothing_is_not_tested():
    module = ladder.build(CATALOGUE.with_suffix(".cu"))
    report = ladder.check(module.twice_unlaunched, lambda x: 2 * x, torch.randn(4))
    assert (report.verdict, report.passed) == ("not tested", [])
