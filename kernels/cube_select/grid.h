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
    // Distance above index in one integer, so that the least is the nearest, then the lowest.
    using Key = std::conditional_t<sizeof(T) == 4, uint64_t, unsigned __int128>;
    const Index<T> i = index[p];
    Key best[8];
    std::fill_n(best, 8, ~Key{} << 32 | i);

    // Candidates are tested a vector at a time, and the few in reach are taken one at a time.
    Index<T> distances[64], octants[64], indices[64];
    uint64_t in_reach = 0, tested = 0;
    const auto take = [&] {
      for (tested = 0; in_reach; in_reach &= in_reach - 1) {
        const int k = std::countr_zero(in_reach);
        best[octants[k]] =
            std::min(best[octants[k]], Key(distances[k]) << 32 | uint32_t(indices[k]));
      }
    };
    const T *xs = x.data(), *ys = y.data(), *zs = z.data(), px = xs[p], py = ys[p], pz = zs[p];
    // A vector may run on into the next cell. Seeing a point twice, or needlessly, does no harm.
    const auto test = [&](int64_t q, int64_t end) {
      do {
        const Vector<T> dx = load(xs + q) - px, dy = load(ys + q) - py, dz = load(zs + q) - pz;
        const Vector<T> distance = dx * dx + dy * dy + dz * dz;
        const Vector<Index<T>> j = load(index.data() + q);
        store(distances + tested, (Vector<Index<T>>)distance);
        store(octants + tested,
              (Vector<Index<T>>)((4 & (dx > 0)) | (2 & (dy > 0)) | (1 & (dz > 0))));
        store(indices + tested, j);
        in_reach |= uint64_t{bits((distance <= limit) & (j != i))} << tested;
        if ((tested += kLanes<T>) == 64) take();
      } while ((q += kLanes<T>) < end);
    };
    for (int a = -1; a <= 1; ++a) {
      for (int b = -1; b <= 1; ++b) {
        const int64_t first = (cell_of[i] + a * x_step + b * y_step - 1) & (cells - 1);
        test(start[first], start[std::min(first + 3, cells)]);
        if (first + 3 > cells) test(0, start[first + 3 - cells]);
      }
    }
    take();
    for (int o = 0; o < 8; ++o) nearest[8 * int64_t{i} + o] = best[o];
  }
};
