// A packet is a vector's worth of nearby queries, one in each lane. They want much the same boxes,
// so they walk a k-d tree together, and share its branches and its loads.
#pragma once

#include <algorithm>
#include <bit>
#include <limits>

#include "kd_tree.h"
#include "lanes.h"

template <typename T>
struct Packet {
  const Point<T>* queries;
  int64_t count;
  Vector<T> xyz[3];

  // Spare lanes repeat the last query.
  Packet(const Point<T>* queries, int64_t count) : queries(queries), count(count), xyz{} {
    for (int64_t lane = 0; lane < kLanes<T>; ++lane) {
      const Point<T>& query = queries[std::min(lane, count - 1)];
      for (int axis = 0; axis < 3; ++axis) xyz[axis][lane] = query.xyz[axis];
    }
  }

  Vector<T> distance(const Point<T>& point) const {
    const Vector<T> dx = point.xyz[0] - xyz[0], dy = point.xyz[1] - xyz[1],
                    dz = point.xyz[2] - xyz[2];
    return dx * dx + dy * dy + dz * dz;
  }

  // Strictly less than the distance to any point in the box, however either is rounded.
  Vector<T> distance(const Box<T>& box) const {
    Vector<T> sum = {};
    for (int axis = 0; axis < 3; ++axis) {
      const Vector<T> outside = larger(box.low[axis] - xyz[axis], xyz[axis] - box.high[axis]);
      const Vector<T> gap = larger(outside, Vector<T>{});
      sum += gap * gap;
    }
    using Limits = std::numeric_limits<T>;
    return sum * (1 - 8 * Limits::epsilon()) - Limits::min();
  }
};

// Calls body(cloud, packet) for all the points of a forest, in its order.
template <typename T, typename Body>
void for_each_packet(const Forest<T>& queries, int64_t grain, Body body) {
  const int64_t packets = (queries.count + kLanes<T> - 1) / kLanes<T>;
  share_out(queries.clouds * packets, grain, [&](int64_t item) {
    const int64_t cloud = item / packets, first = item % packets * kLanes<T>;
    body(cloud, Packet<T>(queries.roots[cloud].points + first,
                          std::min(kLanes<T>, queries.count - first)));
  });
}

// Shows `search` every leaf that may improve on what it has. search.reach(box) is the distance
// past which nothing in that box can matter; it shrinks fastest if the nearer half goes first.
template <typename T, typename Search>
void walk(const Box<T>& box, const Packet<T>& packet, Search& search) {
  if (!box.halves) return search.scan(box, packet);
  const Box<T>* half = box.halves.get();
  const Vector<T> distance[2] = {packet.distance(half[0]), packet.distance(half[1])};
  const Mask<T> wanted[2] = {distance[0] < search.reach(half[0], packet),
                             distance[1] < search.reach(half[1], packet)};
  // Lanes that still want a half vote on which is nearer.
  const int near = std::popcount(bits(wanted[1] & (distance[1] < distance[0]))) >
                   std::popcount(bits(wanted[0] & (distance[0] <= distance[1])));
  const int far = 1 - near;
  if (bits(wanted[near])) walk(half[near], packet, search);
  if (bits(distance[far] < search.reach(half[far], packet))) walk(half[far], packet, search);
}

// Nearer, or as near with a lower index.
template <typename V, typename I>
inline auto beats(V distance, I index, V best_distance, I best_index) {
  return (distance < best_distance) | ((distance == best_distance) & (index < best_index));
}
