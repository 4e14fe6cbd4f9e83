// The arguments of cube_select, checked the same way by every stage.
#pragma once

#include <ATen/ATen.h>

#include <algorithm>
#include <limits>

#include "../common/checks.h"

inline void check_cube_select(const at::Tensor& points, double radius) {
  TORCH_CHECK_VALUE(points.dim() == 3 && points.size(2) == 3,
                    "points must have shape [B, N, 3], got ", points.sizes());
  check_floating(points, "points");
  TORCH_CHECK_VALUE(points.size(1) <= std::numeric_limits<int32_t>::max(),
                    "points has more rows than an int32 index can name: ", points.size(1));
  TORCH_CHECK_VALUE(radius >= 0, "radius must be zero or more, got ", radius);
}

// The largest squared distance that counts. It is finite even if the radius is not,
// so a point at infinity is nobody's neighbour.
template <typename T>
T squared_radius(double radius) {
  return static_cast<T>(std::min<double>(radius * radius, std::numeric_limits<T>::max()));
}
