"""Runs a kernel on inputs derived from its examples, and names what is wrong with it."""

from ladder.checking.comparison import mismatch
from ladder.checking.files import check_file
from ladder.checking.report import Finding, Gap, Report
from ladder.checking.verdict import check

__all__ = ["Finding", "Gap", "Report", "check", "check_file", "mismatch"]
