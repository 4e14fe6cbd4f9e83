// Sums over the edges of one node. Inner loops run along a row of features, so they vectorise.
#pragma once

#include <algorithm>
#include <cstdint>

template <typename Body>
inline void for_each_feature(int64_t features, Body body) {
#pragma omp simd
  for (int64_t f = 0; f < features; ++f) body(f);
}

// What arrives along each edge: a row of `table`, which has one for every node or for every edge.
template <typename T>
struct Arrivals {
  const T* table;
  const int64_t* row_of;
  int64_t features, edges;

  const T* operator()(int64_t e) const { return table + row_of[e] * features; }

  // Rows lie all over the table, but which will be needed soon is known, so ask for it now.
  [[gnu::always_inline]] void prefetch(int64_t e) const {
    const T* row = (*this)(std::min(e + 24, edges - 1));
    for (int64_t f = 0; f < features; f += 64 / sizeof(T)) __builtin_prefetch(row + f);
  }
};

// With few edges, as an atom has, every partial sum fits in a register.
template <int kDegree, typename T, typename In, typename Finish>
inline void sum_of_few_others(int64_t features, In in, Finish finish, T* out) {
  const T* rows[kDegree];
  for (int k = 0; k < kDegree; ++k) rows[k] = in(k);
  for_each_feature(features, [=](int64_t f) {
    T values[kDegree];
    for (int k = 0; k < kDegree; ++k) values[k] = rows[k][f];
    for (int k = 0; k < kDegree; ++k) {
      T sum = -0.0;
      for (int other = 1; other < kDegree; ++other) sum += values[(k + other) % kDegree];
      out[k * features + f] = finish(sum, f);
    }
  });
}

// Row k of `out` becomes finish(the sum of in(other) for every other != k), in linear time: the
// rows before k, then the rows after. Subtracting in(k) from the total would be shorter, but one
// huge or infinite row would wipe out the rest.
template <typename T, typename In, typename Finish>
inline void sum_of_others(int64_t degree, int64_t features, In in, Finish finish, T* out) {
  if (degree == 0) return;
  if (degree == 1) return sum_of_few_others<1>(features, in, finish, out);
  if (degree == 2) return sum_of_few_others<2>(features, in, finish, out);
  if (degree == 3) return sum_of_few_others<3>(features, in, finish, out);
  if (degree == 4) return sum_of_few_others<4>(features, in, finish, out);
  std::fill_n(out, features, 0);
  for (int64_t k = 1; k < degree; ++k) {
    T* before = out + k * features;
    for_each_feature(
        features, [=, row = in(k - 1)](int64_t f) { before[f] = before[f - features] + row[f]; });
  }
  T* after = out;  // Nothing comes before row 0, so it is free to hold the running sum.
  for (int64_t k = degree - 1; k > 0; --k) {
    for_each_feature(features, [=, row = in(k), sum = out + k * features](int64_t f) {
      sum[f] = finish(sum[f] + after[f], f);
      after[f] += row[f];
    });
  }
  for_each_feature(features, [=](int64_t f) { out[f] = finish(after[f], f); });
}
