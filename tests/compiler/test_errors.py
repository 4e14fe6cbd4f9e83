import sys
from pathlib import Path

import pytest

import ladder
from ladder.compiler import recipe, toolchain

IDENTITY = "at::Tensor f(const at::Tensor& x) { return x; }\n"


def failure(*args, **options):
    with pytest.raises(ladder.BuildError) as caught:
        ladder.build(*args, **options)
    return caught.value


def test_the_first_error_is_shown_at_its_line_every_time():
    first, second = (failure("int f() {\n  return missing;\n}\nnonsense") for _ in range(2))
    assert (first.line, first.place.code) == (2, "return missing;")
    assert "missing" in str(first) and "nonsense" not in str(first) and "nonsense" in first.log
    assert str(first) == str(second)


def test_an_error_inside_torchs_headers_is_blamed_on_the_learners_line():
    error = failure('int f(int n) { return n; }\nTORCH_LIBRARY(a, m) {\n  m.def("f", &f);\n}')
    assert error.line == 3
    assert "int64_t and double" in str(error)


@pytest.mark.parametrize(
    ("line", "today"),
    [
        ('AT_CHECK(x.dim() == 1, "no");', "TORCH_CHECK"),
        ('AT_DISPATCH_FLOATING_TYPES(x.type(), "f", [&] {});', "x.scalar_type()"),
        ("THFloatTensor* old = nullptr;", "at::Tensor"),
    ],
)
def test_an_old_spelling_is_answered_with_todays(line, today):
    error = failure(f"void f(at::Tensor x) {{\n{line}\n}}")
    assert error.line == 2
    assert today in str(error).splitlines()[-1]


def test_an_old_spelling_that_torch_still_accepts_is_answered_too():
    with pytest.warns(ladder.BuildWarning, match="data_ptr<T>"):
        ladder.build("void f(at::Tensor x) {\nx.data<float>();\n}")


def test_cuda_in_a_cpp_cell_says_so():
    assert "--cuda" in str(failure("__global__ void kernel() {}"))


@pytest.mark.parametrize(
    ("registration", "said"),
    [
        ('m.def("f(Tensr x) -> Tensor", &f);', "unknown type"),
        ('m.def("f(Tensor x, int n) -> Tensor", &f);', "number of arguments"),
        ('m.def("f", &f); m.def("f", &f);', "multiple times"),
        ('m.impl("f", &f);', "no m.def() declares it"),
    ],
)
def test_a_registration_mistake_is_an_error_and_not_a_dead_process(registration, said):
    error = failure(f"{IDENTITY}TORCH_LIBRARY(a, m) {{\n{registration}\n}}")
    assert said in error.message
    assert error.line == 3


def test_a_function_that_is_declared_but_never_defined_is_named():
    error = failure("\nint helper(int);\nint f() { return helper(1); }", ["f"])
    assert ("helper(int)" in error.message, error.line) == (True, 2)


def test_a_crash_while_loading_is_an_error():
    assert "SIGSEGV" in str(failure("int* volatile nowhere;\nint value = *nowhere;"))


def test_a_compiler_that_never_ends_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain, "MAX_SECONDS", 0.1)
    with pytest.raises(ladder.BuildError, match="still running"):
        toolchain.run([["sleep", "600"]], tmp_path)


def test_bad_arguments_name_their_cause(tmp_path, monkeypatch):
    assert "No such file" in str(failure(Path("absent.cpp")))
    assert "'g'" in str(failure(IDENTITY, ["g"]))
    assert "Nothing to compile" in str(failure([]))
    with pytest.raises(TypeError, match="Path"):
        ladder.build("kernel.cpp")
    monkeypatch.setattr(recipe, "MAX_SOURCE_BYTES", 4)
    (tmp_path / "big.cpp").write_text(IDENTITY)
    assert "limit" in str(failure(tmp_path / "big.cpp"))


def test_a_compiler_without_openmp_is_sent_to_conda(tmp_path, monkeypatch):
    apple = tmp_path / "clang++"
    apple.write_text('#!/bin/sh\ncase "$*" in *-fopenmp*) exit 1;; esac\necho Apple clang\n')
    apple.chmod(0o755)
    monkeypatch.setenv("CXX", str(apple))
    assert "conda" in str(failure("// built nowhere else"))
    diagnosis = ladder.doctor()
    assert not diagnosis.ok
    assert "conda" in next(item.remedy for item in diagnosis.items if item.name == "OpenMP")


def test_windows_is_sent_to_wsl_and_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CXX", "absent++")
    assert "no C++ compiler named absent++" in str(ladder.doctor())
    monkeypatch.setattr(sys, "platform", "win32")
    assert "WSL" in str(ladder.doctor())
