import pytest

import ladder

CPP = """\
int before() { return helper(1); }

// Why it exists.
template <typename T>
T helper(T x,
         T y) {
  if (x) {
    return y;
  }
}

struct After {
  int helper;
};
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.cpp").write_text(CPP)
    return tmp_path / "a.cpp"


def test_a_definition_comes_whole_with_its_comment(path):
    parts = CPP.strip().split("\n\n")
    assert [ladder.show(path, name).code for name in ("before", "helper", "After")] == parts
    with pytest.raises(ValueError, match="'absent'"):
        ladder.show(path, "absent")


def test_a_difference_marks_the_changed_lines(path):
    (later := path.with_name("b.cpp")).write_text(CPP.replace("return y", "return x"))
    lines = ladder.show(later, changes_from=path).code.splitlines()
    assert [line for line in lines if line[0] in "+-"] == ["-    return y;", "+    return x;"]


def test_a_misspelt_stage_lists_its_neighbours():
    with pytest.raises(FileNotFoundError, match=r"2_item\.cpp"):
        ladder.stage("block_sum/2_items.cpp")
