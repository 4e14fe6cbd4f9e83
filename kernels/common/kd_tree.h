// A k-d tree for each cloud of a batch: boxes within boxes, each cut in half across its longest
// side. Building one also sorts the points, so that neighbours in memory are neighbours in space.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <vector>

#include "huge_pages.h"
#include "lanes.h"
#include "share_out.h"

template <typename T>
struct Point {
  T xyz[3];
  Index<T> index;
};

template <typename T>
struct Box {
  T low[3], high[3];
  Point<T>* points;  // in index order, if the box has no halves
  int64_t count;
  std::unique_ptr<Box[]> halves;

  // A point is four numbers wide, so one instruction covers all three axes.
  void fit() {
    typedef T Four __attribute__((vector_size(sizeof(Point<T>))));
    Four least = Four{} + kFar<T>, most = -least, point;
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(&point, points + i, sizeof point);
      least = point < least ? point : least;
      most = point > most ? point : most;
    }
    for (int axis = 0; axis < 3; ++axis) low[axis] = least[axis], high[axis] = most[axis];
  }

  // Moves the points that are not `first` to the end, in order, and returns how many are.
  // Each is written to both sides and only a counter decides, so there is no branch to mispredict.
  template <typename Test>
  int64_t partition(Point<T>* spare, Test first) {
    Point<T>*kept = points, *moved = spare;
    for (const Point<T>*point = points, *end = points + count; point < end; ++point) {
      const bool keep = first(*point);
      const Point<T> copy = *point;
      *kept = copy, *moved = copy;
      kept += keep, moved += !keep;
    }
    std::copy(spare, moved, kept);
    return kept - points;
  }

  // Fits the box and cuts it once, if it is to be cut. `spare` has room for its points.
  bool cut(int64_t leaf_size, Point<T>* spare) {
    fit();
    if (count <= leaf_size) return false;
    int axis = high[1] - low[1] > high[0] - low[0];
    axis = high[2] - low[2] > high[axis] - low[axis] ? 2 : axis;
    if (low[axis] == high[axis]) {
      count = std::min<int64_t>(count, 3);  // Copies of one point: no search wants a fourth.
      return false;
    }
    T middle = low[axis] / 2 + high[axis] / 2;
    if (middle < low[axis] || middle >= high[axis]) middle = low[axis];  // Rounding left no room.
    const int64_t below = partition(spare, [=](auto& point) { return point.xyz[axis] <= middle; });
    halves.reset(
        new Box[2]{{{}, {}, points, below, {}}, {{}, {}, points + below, count - below, {}}});
    return true;
  }

  void grow(int64_t leaf_size, Point<T>* spare) {
    if (!cut(leaf_size, spare)) return;
    halves[0].grow(leaf_size, spare);
    halves[1].grow(leaf_size, spare);
  }
};

template <typename T>
struct Forest {
  const int64_t clouds, count;
  const at::Tensor storage;
  std::vector<Box<T>> roots;

  Forest(const at::Tensor& xyz, int64_t leaf_size)
      : clouds(xyz.size(0)),
        count(xyz.size(1)),
        storage(on_huge_pages(at::empty({2, clouds, count, 4}, xyz.options()))),
        roots(clouds) {
    const auto spare = [&](const Box<T>& box) { return box.points + clouds * count; };
    const auto input = xyz.accessor<const T, 3>();
    Point<T>* const points = static_cast<Point<T>*>(storage.mutable_data_ptr());
    const int64_t grain = 1 + 1024 / (1 + count);
    std::vector<Box<T>*> boxes(clouds);
    share_out(clouds, grain, [&](int64_t cloud) {
      Box<T>& root = *(boxes[cloud] = &roots[cloud]);
      root.points = points + cloud * count;
      // Points with a NaN or an infinity go last, outside the tree.
      int64_t inside = 0, outside = count;
      for (int64_t i = 0; i < count; ++i) {
        const T x = input[cloud][i][0], y = input[cloud][i][1], z = input[cloud][i][2];
        const Index<T> index = i;
        if (std::isfinite(x) && std::isfinite(y) && std::isfinite(z)) {
          root.points[inside++] = {{x, y, z}, index};
        } else {
          root.points[--outside] = {{kFar<T>, kFar<T>, kFar<T>}, index};
        }
      }
      root.count = inside;
    });
    // Large boxes are cut a level at a time, until there are enough to keep every thread busy.
    const int64_t large = std::max<int64_t>(2048, clouds * count / (2 * at::get_num_threads()));
    while (!boxes.empty()) {
      share_out(boxes.size(), grain, [&](int64_t b) {
        Box<T>& box = *boxes[b];
        box.count > large ? void(box.cut(leaf_size, spare(box))) : box.grow(leaf_size, spare(box));
      });
      std::vector<Box<T>*> halves;
      for (Box<T>* box : boxes) {
        if (box->count <= large || !box->halves) continue;
        halves.insert(halves.end(), {&box->halves[0], &box->halves[1]});
      }
      boxes = std::move(halves);
    }
  }
};
