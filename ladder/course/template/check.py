"""Hold the kernel, its fake and its gradient to the reference. Exits with 1 unless they pass."""

import sys
from pathlib import Path

import torch

import ladder

HERE = Path(__file__).resolve().parent

# Built from source, not imported, so that the checker can build it again with sanitizers.
module = ladder.build(sorted((HERE / "csrc").glob("*.cpp")))
ops = getattr(torch.ops, module.namespace)
ladder.load(HERE / "src/my_operator/registration.py").register(ops)
plain = ladder.load(HERE / "reference.py")

torch.manual_seed(0)
kernel = ops.my_operator.default
report = ladder.check(kernel, plain.reference, *plain.example(), inputs=plain.inputs)
print(report)
sys.exit(0 if report.ok else 1)
