import pytest

from ladder import BuildError
from ladder.course.assembly import PACKED, inspect_loop

AROUND = "void f(const float* x, float* y, long n) { for (long i = 1; i < n; ++i) %s }"


def test_shows_only_the_vector_loop():
    loop = inspect_loop(AROUND % "y[i] = x[i] * x[i];")
    label, *body = loop.instructions.splitlines()
    assert loop.vectorised and PACKED.search(loop.instructions)
    assert len(body) < 30 and body[-1].endswith(label.removesuffix(":"))


def test_says_why_a_loop_was_not_vectorised():
    loop = inspect_loop(AROUND % "y[i] = y[i - 1] * x[i];")
    assert not loop.vectorised and not PACKED.search(loop.instructions)
    assert "not vectorized" in loop.remarks[0]


def test_a_mistake_is_a_build_error():
    with pytest.raises(BuildError, match="undefined_name"):
        inspect_loop(AROUND % "undefined_name;")
