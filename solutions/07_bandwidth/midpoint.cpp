// `out = ...` points this function's own handle at a new tensor, and the caller's memory is never
// written. The _out and in-place forms write through the handle instead, and allocate nothing.
void midpoint(at::Tensor a, at::Tensor b, at::Tensor out) {
  at::add_out(out, a, b);
  out.mul_(0.5);
}
