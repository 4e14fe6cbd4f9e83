import pytest
import torch

from ladder.timing import cache_sizes, huge_pages, machine


@pytest.mark.parametrize("count", [0, 1, 37, 100_003])
def test_the_ceiling_loops_touch_every_element(count):
    x = (torch.arange(count + 1.0) % 7)[1:]
    assert {loop() for loop in machine.read_loops(x).values()} == {x.sum().item()}
    out = torch.empty(count + 3)[3:]
    for loop in machine.copy_loops(x, out).values():
        out.fill_(-1)
        loop()
        assert torch.equal(out, x)


def test_settings_are_read_from_the_system(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "SYSTEM", tmp_path)
    assert (cache_sizes(), huge_pages()) == ({}, "never")

    caches = [("Data", 1, "48K"), ("Instruction", 1, "32K"), ("Unified", 2, "2048K")]
    for number, cache in enumerate(caches):
        folder = tmp_path / f"devices/system/cpu/cpu0/cache/index{number}"
        folder.mkdir(parents=True)
        for name, value in zip(("type", "level", "size"), cache, strict=True):
            (folder / name).write_text(f"{value}\n")
    setting = tmp_path / "kernel/mm/transparent_hugepage/enabled"
    setting.parent.mkdir(parents=True)
    setting.write_text("always [madvise] never\n")
    assert (cache_sizes(), huge_pages()) == ({"L1": 48 << 10, "L2": 2 << 20}, "madvise")
