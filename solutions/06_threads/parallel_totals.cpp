// A piece can be finished alone once it knows the sum of everything before it. So: sum each piece
// in parallel, run through those few sums in order, and then fill each piece in parallel. The
// pieces are ours, so both passes agree on them however parallel_for shares them out.
#include <numeric>
#include <vector>

at::Tensor parallel_totals(const at::Tensor& x) {
  constexpr int64_t kPiece = 16384;
  const auto in = x.accessor<const int64_t, 1>();
  const int64_t count = in.size(0), pieces = (count + kPiece - 1) / kPiece;
  const auto end_of = [&](int64_t piece) { return std::min(count, (piece + 1) * kPiece); };

  std::vector<int64_t> before(pieces + 1);
  at::parallel_for(0, pieces, 2, [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      int64_t sum = 0;
      for (int64_t i = piece * kPiece; i < end_of(piece); ++i) sum += in[i];
      before[piece + 1] = sum;
    }
  });
  std::partial_sum(before.begin(), before.end(), before.begin());

  at::Tensor totals = at::empty({count}, x.options());
  auto out = totals.accessor<int64_t, 1>();
  at::parallel_for(0, pieces, 2, [&](int64_t begin, int64_t end) {
    int64_t sum = before[begin];
    for (int64_t i = begin * kPiece; i < end_of(end - 1); ++i) out[i] = sum += in[i];
  });
  return totals;
}
