"""A learner's first minutes, in real JupyterLab."""

import shutil
import sys

import pytest

from ladder.course import catalogue, cells
from ladder.course.workspace import lay_out

pytestmark = pytest.mark.browser
(WARM_UP,) = catalogue.select("00")


class Lab:
    def __init__(self, page):
        self.page = page

    def run(self, source):
        """Type a cell below the current one, run it, and return it."""
        self.page.evaluate("jupyterapp.commands.execute('notebook:insert-cell-below')")
        cell = self.page.locator(".jp-Notebook .jp-Cell.jp-mod-active")
        cell.locator(".cm-content").click()
        self.page.keyboard.insert_text(source)
        self.page.keyboard.press("Control+Enter")
        return cell

    def output_of(self, source):
        return self.run(source).locator(".jp-OutputArea")


@pytest.fixture
def lab(tmp_path, serving):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=300_000)  # the first check precompiles headers
    browser_path = shutil.which("chromium") or shutil.which("google-chrome")
    assert browser_path, "install Chromium"
    lay_out(course := tmp_path / "course")
    command = sys.executable, "-m", "ladder", "lab", "--expose-app-in-browser"
    with serving(*command, cwd=course) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path).new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{server['url']}?token={server['token']}")
        page.locator(".jp-Notebook h1").click()
        page.get_by_text("| Idle").wait_for()
        yield Lab(page)


def test_fail_take_a_hint_crash_fix_and_see_progress(lab):
    from playwright.sync_api import expect

    stub = cells.stub(WARM_UP)
    total = len(catalogue.exercises())
    expect(lab.output_of("import ladder\nladder.progress()")).to_contain_text(
        f"0 of {total} solved"
    )

    attempt = lab.run(stub.cell.source)
    expect(attempt.locator("progress")).to_be_visible()
    expect(attempt).to_contain_text("not solved yet")
    expect(attempt.locator("progress")).to_have_count(0)
    # Python has no // comments, so a coloured one means that the cell is read as C++.
    cpp = lab.run("%%kernel\n// a comment in C++")
    expect(cpp.locator(".cm-line span", has_text="// a comment in C++")).to_have_count(1)

    expect(lab.output_of(f"ladder.hint({WARM_UP.name!r})")).to_contain_text("Hint 1 of 3")

    solution = WARM_UP.solution.read_text()
    crashing = solution.replace("  return", "  *static_cast<volatile int*>(nullptr) = 0;\n  return")
    expect(lab.output_of(stub.header + crashing)).to_contain_text("crash")

    expect(lab.output_of(stub.header + solution)).to_contain_text(f"{WARM_UP.name}: solved")
    expect(lab.output_of("ladder.progress()")).to_contain_text(f"1 of {total} solved")
