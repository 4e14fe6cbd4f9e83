// For a radius that holds few points. A cloud is sorted into cells one radius wide, so everything
// in reach of a point is in the 27 cells around it: nine runs of three, each unbroken in memory.
#pragma once

#include <ATen/ATen.h>

#include <algorithm>
#include <bit>
#include <cmath>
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
  // Cells are numbered modulo their count, so empty space costs nothing. Distant points may share
  // one, and then fail the distance test. The odd steps spread rows and planes over the numbers.
  const int64_t cells, x_step = int64_t(0.5698 * cells) | 1, y_step = int64_t(0.7549 * cells) | 1;
  std::vector<int64_t> start;
  std::vector<T> x, y, z;  // with a spare vector at the end, infinitely far away
  std::vector<Index<T>> index;
  std::vector<uint32_t> cell_of;  // by index
  double crowding = 0;            // how many points the average point shares its cell with

  Grid(at::TensorAccessor<const T, 2> points, double radius)
      : cells(std::bit_ceil<uint64_t>(points.size(0) + 3)),
        x(points.size(0) + kLanes<T>, kFar<T>),
        y(x),
        z(x),
        index(x.size()),
        cell_of(points.size(0)) {
    const int64_t count = points.size(0);
    T largest = 1e-9;
    for (int64_t i = 0; i < count; ++i) {
      const T size = std::abs(points[i][0]) + std::abs(points[i][1]) + std::abs(points[i][2]);
      largest = std::max(largest, size < kFar<T> ? size : 0);
    }
    // Cells are a little too wide, and never so narrow that rounding could skip one.
    const double scale = 1 / std::max(1.001 * radius, 1e-12 * largest);
    for (int64_t i = 0; i < count; ++i) {
      const auto along = [&](int axis) -> uint64_t {
        const double position = points[i][axis] * scale;
        return std::isnan(position) ? i : std::clamp(position, -2e12, 2e12) + 2e12;
      };
      cell_of[i] = (along(0) * x_step + along(1) * y_step + along(2)) & (cells - 1);
    }
    start = counting_sort(
        count, cells, [&](int64_t i) { return cell_of[i]; },
        [&](int64_t i, int64_t to) {
          x[to] = points[i][0], y[to] = points[i][1], z[to] = points[i][2], index[to] = i;
        });
    int64_t pairs = 0;
    for (const int64_t cell : cell_of) pairs += start[cell + 1] - start[cell];
    crowding = pairs / (count + 1.0);
  }

  // Fills the row of `nearest` for the point that is p-th in the grid's order.
  void select(int64_t p, T limit, int32_t* nearest) const {
    const T *xs = x.data(), *ys = y.data(), *zs = z.data(), px = xs[p], py = ys[p], pz = zs[p];
    const Index<T>* js = index.data();
    const Index<T> i = js[p];
    int64_t first[10] = {}, runs = 9;
    for (int run = 0; run < 9; ++run) {
      first[run] = (cell_of[i] + (run / 3 - 1) * x_step + (run % 3 - 1) * y_step - 1) & (cells - 1);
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
