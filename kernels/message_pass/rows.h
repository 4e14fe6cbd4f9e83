// Sums over the edges of one node. Inner loops run along a row of features, so they vectorise.
#pragma once

#include <algorithm>
#include <cstdint>

template <typename Body>
inline void for_each_feature(int64_t features, Body body) {
#pragma omp simd
  for (int64_t f = 0; f < features; ++f) body(f);
}

// A table whose rows are numbered from `first`. With an index, row e is the table's index[e].
template <typename T>
struct Rows {
  T* table;
  int64_t features, first = 0;
  const int64_t* index = nullptr;
  int64_t prefetch_end = 0;

  T* operator()(int64_t e) const { return table + ((index ? index[e] : e) - first) * features; }

  // The rows may lie all over the table, but which will be needed soon is known: ask for it now.
  [[gnu::always_inline]] T* fetch(int64_t e) const {
    constexpr int64_t kAhead = 24;
    if (e + kAhead < prefetch_end) {
      const T* later = (*this)(e + kAhead);
      for (int64_t f = 0; f < features; f += 64 / sizeof(T)) __builtin_prefetch(later + f);
    }
    return (*this)(e);
  }
};

// With few edges, as an atom has, every partial sum fits in a register.
template <int kDegree, typename T, typename Finish>
inline void sum_of_few_others(int64_t first, Rows<T> in, Finish finish, Rows<T> out) {
  T *from[kDegree], *to[kDegree];
  for (int k = 0; k < kDegree; ++k) from[k] = in.fetch(first + k), to[k] = out(first + k);
  for_each_feature(in.features, [=](int64_t f) {
    T values[kDegree];
    for (int k = 0; k < kDegree; ++k) values[k] = from[k][f];
    for (int k = 0; k < kDegree; ++k) {
      T sum = -0.0;
      for (int other = 1; other < kDegree; ++other) sum += values[(k + other) % kDegree];
      to[k][f] = finish(sum, f);
    }
  });
}

// For each edge e from `first` to `end`, out(e) becomes finish(the sum of in(other) over the rest),
// in linear time: the rows before e, then the rows after. Subtracting in(e) from the total would
// be shorter, but one huge or infinite row would wipe out the others.
template <typename T, typename Finish>
inline void sum_of_others(int64_t first, int64_t end, Rows<T> in, Finish finish, Rows<T> out) {
  switch (end - first) {
    case 0:
      return;
    case 1:
      return sum_of_few_others<1>(first, in, finish, out);
    case 2:
      return sum_of_few_others<2>(first, in, finish, out);
    case 3:
      return sum_of_few_others<3>(first, in, finish, out);
    case 4:
      return sum_of_few_others<4>(first, in, finish, out);
  }
  std::fill_n(out(first), in.features, 0);
  for (int64_t e = first; e + 1 < end; ++e) {
    for_each_feature(in.features, [row = in.fetch(e), before = out(e),
                                   next = out(e + 1)](int64_t f) { next[f] = before[f] + row[f]; });
  }
  in.fetch(end - 1);
  T* after = out(first);  // Nothing comes before this row, so it is free to hold the running sum.
  for (int64_t e = end - 1; e > first; --e) {
    for_each_feature(in.features, [=, row = in(e), sum = out(e)](int64_t f) {
      sum[f] = finish(sum[f] + after[f], f);
      after[f] += row[f];
    });
  }
  for_each_feature(in.features, [=](int64_t f) { after[f] = finish(after[f], f); });
}

// `total` becomes the sum of in(e), for each edge e from `first` to `end`.
template <typename T>
inline void sum_of_all(int64_t first, int64_t end, Rows<T> in, T* total) {
  std::fill_n(total, in.features, 0);
  for (int64_t e = first; e < end; ++e) {
    for_each_feature(in.features, [=, row = in.fetch(e)](int64_t f) { total[f] += row[f]; });
  }
}
