"""Race the kernel against the reference. Add whatever else you would use in its place."""

import platform
from pathlib import Path

import ladder

HERE = Path(__file__).resolve().parent
# The wheel's instruction set, in place of this processor's own.
PORTABLE = "-march=x86-64" if platform.machine() == "x86_64" else "-march=armv8-a"

module = ladder.build(sorted((HERE / "csrc").glob("*.cpp")), flags=[PORTABLE])
plain = ladder.load(HERE / "reference.py")
contenders = {"reference": plain.reference, "kernel": module.exports["my_operator"]}

for title, args in plain.workloads():
    print(f"{title}\n{ladder.race(contenders, *args)}\n")
