// In-place operators save most of the allocations, but few of the passes over memory.
void fade(at::Tensor a, at::Tensor b, at::Tensor t, at::Tensor out) {
  at::Tensor share = (t * -2).add_(3).mul_(t).mul_(t);
  out.copy_((b - a).mul_(share).add_(a));
}
