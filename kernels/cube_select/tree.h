// For a radius that holds many points. A vector of nearby points walks a k-d tree of their cloud,
// and enters a box only if it could hold something nearer for one of the octants that it touches.
#pragma once

#include <ATen/ATen.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "../common/kd_tree.h"
#include "../common/packet.h"

constexpr int64_t kLeafSize = 32;

template <typename T>
struct NearestByOctant {
  using Indices = Vector<Index<T>>;
  Vector<T> distance[8];
  Indices index[8], own = {};

  // An empty octant is just out of range, with index -1 so that no tie can replace it.
  NearestByOctant(const Packet<T>& packet, T limit) {
    std::fill_n(distance, 8, splat(std::nextafter(limit, kFar<T>)));
    std::fill_n(index, 8, Indices{} - 1);
    for (int64_t lane = 0; lane < packet.count; ++lane) own[lane] = packet.queries[lane].index;
  }

  // The best distance so far in each octant that the box touches, and -infinity in the others.
  void touched(const Box<T>& box, const Packet<T>& packet, Vector<T> (&reach)[8]) const {
    Mask<T> side[3][2];
    for (int axis = 0; axis < 3; ++axis) {
      side[axis][0] = box.low[axis] <= packet.xyz[axis];
      side[axis][1] = box.high[axis] > packet.xyz[axis];
    }
    for (int o = 0; o < 8; ++o) {
      reach[o] = side[0][o / 4] & side[1][o / 2 % 2] & side[2][o % 2] ? distance[o] : -kFar<T>;
    }
  }

  Vector<T> reach(const Box<T>& box, const Packet<T>& packet) const {
    Vector<T> r[8];
    touched(box, packet, r);
    return larger(larger(larger(r[0], r[1]), larger(r[2], r[3])),
                  larger(larger(r[4], r[5]), larger(r[6], r[7])));
  }

  // The leaf is in index order, so within it a strict < settles ties.
  void scan(const Box<T>& leaf, const Packet<T>& packet) {
    Vector<T> reach[8], d[kLeafSize];
    Indices octant[kLeafSize];
    touched(leaf, packet, reach);
    const Vector<T> least = packet.distance(leaf);
    unsigned open = 0;  // a bit for each octant that this leaf may improve
    for (int o = 0; o < 8; ++o) open |= (bits(least < reach[o]) != 0) << o;
    for (int64_t p = 0; p < leaf.count; ++p) {
      const Point<T>& point = leaf.points[p];
      d[p] = packet.distance(point);
      octant[p] = (4 & (point.xyz[0] > packet.xyz[0])) | (2 & (point.xyz[1] > packet.xyz[1])) |
                  (1 & (point.xyz[2] > packet.xyz[2])) | (point.index == own);  // -1: in none
    }
    for (; open; open &= open - 1) {
      const int o = std::countr_zero(open);
      Vector<T> nearest = splat(kFar<T>);
      Indices j = {};
      for (int64_t p = 0; p < leaf.count; ++p) {
        const Vector<T> candidate = octant[p] == o ? d[p] : kFar<T>;
        j = candidate < nearest ? leaf.points[p].index : j;
        nearest = smaller(candidate, nearest);
      }
      const Mask<T> wins = beats(nearest, j, distance[o], index[o]);
      distance[o] = wins ? nearest : distance[o];
      index[o] = wins ? j : index[o];
    }
  }
};

template <typename T>
void search_trees(const at::Tensor& points, T limit, int32_t* nearest) {
  const Forest<T> forest(points, kLeafSize);
  for_each_packet(forest, 16, [&](int64_t cloud, const Packet<T>& packet) {
    NearestByOctant<T> best(packet, limit);
    walk(forest.roots[cloud], packet, best);
    for (int o = 0; o < 8; ++o) best.index[o] = best.index[o] < 0 ? best.own : best.index[o];
    for (int64_t lane = 0; lane < packet.count; ++lane) {
      int32_t* row = nearest + 8 * (cloud * forest.count + best.own[lane]);
      for (int o = 0; o < 8; ++o) row[o] = best.index[o][lane];
    }
  });
}
