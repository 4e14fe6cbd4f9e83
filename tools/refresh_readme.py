"""Regenerate the README's lesson table and its chart."""

import base64
import re

from ladder.course.catalogue import lessons
from ladder.course.climb import climb
from ladder.paths import MATERIAL


def with_lesson_table(readme: str) -> str:
    rows = ["| Lesson | Teaches | Exercises |", "|---|---|--:|"]
    for lesson in lessons():
        link = f"[{lesson.name[:2]} · {lesson.title}](notebooks/{lesson.name}.ipynb)"
        rows.append(f"| {link} | {lesson.teaches} | {len(lesson.exercises)} |")
    section = "\n".join(["<!-- lessons -->", *rows, "<!-- end -->"])
    return re.sub(r"<!-- lessons -->.*?<!-- end -->", lambda _: section, readme, flags=re.S)


if __name__ == "__main__":
    readme = MATERIAL / "README.md"
    readme.write_text(with_lesson_table(readme.read_text(encoding="utf-8")), encoding="utf-8")
    (picture,) = re.findall(r'base64,([^"]+)', climb("07").html)
    (MATERIAL / "docs/ladder.png").write_bytes(base64.b64decode(picture))
