// A k-d tree for each cloud of a batch: boxes within boxes, each cut in half across its longest
// side. Building one also sorts the points, so that neighbours in memory are neighbours in space.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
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
  Point<T>* points = nullptr;  // in index order, if the box is a leaf: one with no halves
  int64_t count = 0;
  T low[3] = {}, high[3] = {};
  std::unique_ptr<Box[]> halves = nullptr;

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

  // Moves the points above `middle` to the end, in order, and returns how many are left below.
  // Each is written to both sides and only a counter decides, so there is no branch to mispredict.
  int64_t partition(int axis, T middle, Point<T>* spare) {
    Point<T>* below = points;
    Point<T>* above = spare;
    for (const Point<T>& original : std::span(points, count)) {
      const bool is_below = original.xyz[axis] <= middle;
      const Point<T> point = original;
      *below = point, *above = point;
      below += is_below, above += !is_below;
    }
    std::copy(spare, above, below);
    return below - points;
  }

  // Fits the box and cuts it once, unless it is to be a leaf. `spare` has room for its points.
  void cut(int64_t leaf_size, Point<T>* spare) {
    fit();
    if (count <= leaf_size) return;
    int axis = high[1] - low[1] > high[0] - low[0];
    if (high[2] - low[2] > high[axis] - low[axis]) axis = 2;
    if (low[axis] == high[axis]) {
      count = 3;  // These are copies of one point, and no search wants a fourth.
      return;
    }
    T middle = low[axis] / 2 + high[axis] / 2;
    if (middle < low[axis] || middle >= high[axis]) middle = low[axis];  // Rounding left no room.
    const int64_t below = partition(axis, middle, spare);
    halves.reset(new Box[2]{{points, below}, {points + below, count - below}});
  }

  void grow(int64_t leaf_size, Point<T>* spare) {
    cut(leaf_size, spare);
    if (halves) halves[0].grow(leaf_size, spare), halves[1].grow(leaf_size, spare);
  }
};

// Copies a cloud into `points`. Those with a NaN or an infinity go last, outside the box.
template <typename T>
Box<T> box_around(at::TensorAccessor<const T, 2> cloud, Point<T>* points) {
  int64_t inside = 0, outside = cloud.size(0);
  for (Index<T> i = 0; i < cloud.size(0); ++i) {
    const T x = cloud[i][0], y = cloud[i][1], z = cloud[i][2];
    if (std::isfinite(x) && std::isfinite(y) && std::isfinite(z)) {
      points[inside++] = {{x, y, z}, i};
    } else {
      points[--outside] = {{kFar<T>, kFar<T>, kFar<T>}, i};
    }
  }
  return {points, inside};
}

template <typename T>
struct Forest {
  const int64_t clouds, count;
  const at::Tensor storage;  // the points, then as much again to spare
  std::vector<Box<T>> roots;

  Forest(const at::Tensor& xyz, int64_t leaf_size)
      : clouds(xyz.size(0)),
        count(xyz.size(1)),
        storage(on_huge_pages(at::empty({2, clouds, count, 4}, xyz.options()))),
        roots(clouds) {
    // A large box is cut only once, so that its halves can go to different threads.
    const int64_t large = std::max<int64_t>(4096, clouds * count / (2 * at::get_num_threads()));
    std::vector<Box<T>*> waiting;
    std::mutex lock;
    const auto advance = [&](Box<T>& box) {
      Point<T>* spare = box.points + clouds * count;
      if (box.count <= large) return box.grow(leaf_size, spare);
      box.cut(leaf_size, spare);
      const std::lock_guard guard(lock);
      if (box.halves) waiting.insert(waiting.end(), {&box.halves[0], &box.halves[1]});
    };
    Point<T>* points = static_cast<Point<T>*>(storage.mutable_data_ptr());
    share_out(clouds, 1 + 2048 / (1 + count), [&](int64_t cloud) {
      roots[cloud] = box_around<T>(xyz.accessor<const T, 3>()[cloud], points + cloud * count);
      advance(roots[cloud]);
    });
    while (!waiting.empty()) {
      const std::vector<Box<T>*> boxes = std::exchange(waiting, {});
      share_out(boxes.size(), 1, [&](int64_t b) { advance(*boxes[b]); });
    }
  }
};
