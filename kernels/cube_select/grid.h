// For a radius that holds few points. A cloud is sorted into cells one radius wide, so everything
// in reach of a point is in the 27 cells around it: nine runs of three, each unbroken in memory.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <type_traits>
#include <vector>

#include "../common/counting_sort.h"
#include "../common/lanes.h"

// Candidates are tested a vector at a time, and the few in reach are then taken one at a time.
template <typename T>
struct Candidates {
  // A distance's bits above an index, so that the least key is the nearest, and then the lowest.
  using Key = std::conditional_t<sizeof(T) == 4, uint64_t, unsigned __int128>;
  alignas(64) Index<T> distance[64], octant[64], index[64];
  Key best[8];

  explicit Candidates(uint32_t own) { std::fill_n(best, 8, ~Key{} << 32 | own); }

  void take(uint64_t in_reach) {
    for (; in_reach; in_reach &= in_reach - 1) {
      const int k = std::countr_zero(in_reach);
      best[octant[k]] = std::min(best[octant[k]], Key(distance[k]) << 32 | uint32_t(index[k]));
    }
  }
};

template <typename T>
struct Grid {
  static constexpr int64_t kArrays = 6, kGrain = 8192;
  const int64_t count, length = count + kLanes<T>;  // with a spare vector, infinitely far away
  // Cells are numbered modulo their count, so empty space costs nothing. Distant points may share
  // one, and then fail the distance test. The odd steps spread rows and planes over the numbers.
  const int64_t cells = std::bit_ceil<uint64_t>(std::max<int64_t>(count, 4));
  const int64_t x_step = int64_t(0.5698 * cells) | 1, y_step = int64_t(0.7549 * cells) | 1;
  // In order of their cells: the points, the index that each came with, and its cell.
  T *x, *y = x + length, *z = y + length;
  Index<T>* index = reinterpret_cast<Index<T>*>(z + length);
  Index<T>* cell = index + length;
  std::vector<int64_t> start;
  double crowding;  // how many points the average point shares its cell with

  // `room` holds kArrays * length elements.
  Grid(at::TensorAccessor<const T, 2> points, double radius, T* room)
      : count(points.size(0)), x(room) {
    const auto largest_in = [=](int64_t begin, int64_t end, T largest) {
      for (int64_t i = begin; i < end; ++i) {
        const T size = std::abs(points[i][0]) + std::abs(points[i][1]) + std::abs(points[i][2]);
        largest = std::max(largest, size < kFar<T> ? size : 0);
      }
      return largest;
    };
    const T largest = at::parallel_reduce(0, count, kGrain, T(1e-9), largest_in, larger<T>);
    // Cells are a little too wide, and never so narrow that rounding could skip one.
    const double scale = 1 / std::max(1.001 * radius, 1e-12 * largest);
    Index<T>* cell_by_index = cell + length;
    at::parallel_for(0, count, kGrain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const auto along = [&](int axis) -> uint64_t {
          const double position = points[i][axis] * scale;
          return std::isnan(position) ? i : int64_t(std::clamp(position, -2e12, 2e12) + 2e12);
        };
        cell_by_index[i] = (along(0) * x_step + along(1) * y_step + along(2)) & (cells - 1);
      }
    });
    start = counting_sort(
        count, cells, [=](int64_t i) { return cell_by_index[i]; },
        [to = index](int64_t i, int64_t p) { to[p] = i; });
    const auto copy_and_count_pairs = [&](int64_t begin, int64_t end, int64_t pairs) {
      for (int64_t p = begin; p < end; ++p) {
        const int64_t i = index[p], own = cell[p] = cell_by_index[i];
        x[p] = points[i][0], y[p] = points[i][1], z[p] = points[i][2];
        pairs += start[own + 1] - start[own];
      }
      return pairs;
    };
    crowding =
        at::parallel_reduce(0, count, kGrain, int64_t{0}, copy_and_count_pairs, std::plus<>()) /
        (count + 1.0);
    for (int64_t p = count; p < length; ++p) x[p] = y[p] = z[p] = kFar<T>, index[p] = 0;
  }

  // Fills the row of `nearest` for the point that is p-th in the grid's order.
  void select(int64_t p, T limit, int32_t* nearest) const {
    const T *xs = x, *ys = y, *zs = z, px = xs[p], py = ys[p], pz = zs[p];
    const Index<T>* js = index;
    const Index<T> i = js[p];
    __builtin_prefetch(nearest + 8 * int64_t{js[p + 1]});  // Only the output is out of order.
    int64_t first[10] = {}, runs = 9;
    for (int run = 0; run < 9; ++run) {
      first[run] = (cell[p] + (run / 3 - 1) * x_step + (run % 3 - 1) * y_step - 1) & (cells - 1);
      if (first[run] + 3 > cells) runs = 10;  // It carries on at cell 0.
    }
    Candidates<T> candidates(i);
    uint64_t in_reach = 0, tested = 0;
    for (int run = 0; run < runs; ++run) {
      // A vector may run on into the next cell. Seeing a point twice, or needlessly, does no harm.
      const int64_t end = start[std::min(first[run] + 3, cells)];
      int64_t q = start[first[run]];
      do {
        const Vector<T> dx = load(xs + q) - px, dy = load(ys + q) - py, dz = load(zs + q) - pz;
        const Vector<T> distance = dx * dx + dy * dy + dz * dz;
        const Vector<Index<T>> j = load(js + q);
        const Mask<T> octant = (4 & (dx > 0)) | (2 & (dy > 0)) | (1 & (dz > 0));
        store(candidates.distance + tested, (Vector<Index<T>>)distance);
        store(candidates.octant + tested, (Vector<Index<T>>)octant);
        store(candidates.index + tested, j);
        in_reach |= uint64_t{bits((distance <= limit) & (j != i))} << tested;
        if ((tested += kLanes<T>) == 64) candidates.take(in_reach), in_reach = tested = 0;
      } while ((q += kLanes<T>) < end);
    }
    candidates.take(in_reach);
    for (int o = 0; o < 8; ++o) nearest[8 * int64_t{i} + o] = candidates.best[o];
  }
};
