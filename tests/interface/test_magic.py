import nbformat
from nbclient import NotebookClient

from ladder.course import catalogue, cells


def test_cells_define_functions_report_errors_and_print_in_order():
    (warm_up,) = catalogue.select("00")
    sources = [
        "import ladder",
        "%%kernel answer\nint answer() { return 41; }",
        '%%kernel answer --as newer\nint answer() { printf("unflushed"); return 42; }',
        "answer(), newer.answer()",
        "%%kernel broken\n\nint broken() { return nothing; }",
        "%%exercise no_such_thing\npass",
        f"ladder.reset({warm_up.name!r})",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    payloads = []
    client = NotebookClient(notebook, timeout=600, allow_errors=True)
    client.on_cell_executed = lambda execute_reply, **_: payloads.extend(
        execute_reply["content"].get("payload", [])
    )
    client.execute()
    _, built, _, called, broken, unknown, _ = (cell.outputs for cell in notebook.cells)
    assert built[0].data["text/plain"] == "<module with answer>"
    assert [o.data["text/plain"] for o in called if "data" in o] == ["(41, 42)"]
    assert broken[0].ename == "BuildError" and "line 3" in broken[0].traceback[0]
    assert "no exercise named 'no_such_thing'" in unknown[0].traceback[0]
    assert [(p["text"], p["replace"]) for p in payloads] == [
        (cells.stub(warm_up).cell.source, False)
    ]
