"""Render the lessons and their outputs as a static site: python tools/build_site.py DIR"""

import re
import sys
from pathlib import Path

import nbformat
from nbconvert import HTMLExporter
from nbformat.v4 import new_markdown_cell, new_notebook
from traitlets.config import Config

from ladder.course.catalogue import lessons
from ladder.paths import MATERIAL

SETTINGS = {"HighlightMagicsPreprocessor": {"languages": {"%%kernel": "cpp"}}}
STYLE = """<style>
main { max-width: 66em; margin: auto }
.jp-RenderedMarkdown pre { font-family: monospace; margin: 0.5em 1em 1em }
.highlight .gd { color: #D55E00 }
.highlight .gi { color: #0072B2 }
</style></head>"""


def write_page(notebook: nbformat.NotebookNode, title: str, path: Path) -> None:
    exporter = HTMLExporter(config=Config(SETTINGS), require_js_url="")
    page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": title}})
    page = re.sub(r'(href="\d\d_\w+)\.ipynb', r"\1.html", page)
    path.write_text(page.replace("</head>", STYLE, 1), encoding="utf-8")


def build(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    contents = ["# Kernel Ladder", "A course on fast, correct PyTorch kernels."]
    for lesson in lessons():
        notebook = nbformat.read(MATERIAL / "notebooks" / f"{lesson.name}.ipynb", as_version=4)
        notebook.cells.insert(0, new_markdown_cell("[All lessons](index.html)"))
        title = f"{lesson.name[:2]} · {lesson.title}"
        write_page(notebook, title, folder / f"{lesson.name}.html")
        contents.append(f"**[{title}]({lesson.name}.html)**<br>{lesson.teaches}")
    index = new_notebook(cells=[new_markdown_cell("\n\n".join(contents))])
    write_page(index, "Kernel Ladder", folder / "index.html")


if __name__ == "__main__":
    build(Path(sys.argv[1]))
