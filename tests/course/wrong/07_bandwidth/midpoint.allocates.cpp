// The caller gets the values, but they still pass through two temporaries.
void midpoint(at::Tensor a, at::Tensor b, at::Tensor out) {
  out.copy_((a + b) * 0.5);
}
