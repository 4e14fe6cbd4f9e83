import re
import runpy

from ladder.course import catalogue
from ladder.paths import MATERIAL


def test_the_site_has_every_lesson_and_its_links_work(tmp_path):
    runpy.run_path(str(MATERIAL / "tools/build_site.py"))["build"](tmp_path)
    links = {
        page.name: set(re.findall(r'href="(\w+\.(?:html|ipynb))', page.read_text()))
        for page in tmp_path.iterdir()
    }
    assert links["index.html"] == {f"{lesson.name}.html" for lesson in catalogue.lessons()}
    assert set().union(*links.values()) == set(links)
    assert '<span class="kt">int64_t' in (tmp_path / "00_start.html").read_text(), "as C++"
