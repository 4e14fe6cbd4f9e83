// The arguments of three_nn, checked the same way by every stage.
#pragma once

#include <ATen/ATen.h>

#include <limits>

#include "../common/checks.h"

inline void check_three_nn(const at::Tensor& queries, const at::Tensor& points) {
  TORCH_CHECK_VALUE(queries.dim() == 3 && queries.size(2) == 3,
                    "queries must have shape [B, N, 3], got ", queries.sizes());
  TORCH_CHECK_VALUE(points.dim() == 3 && points.size(0) == queries.size(0) && points.size(2) == 3,
                    "points must have shape [", queries.size(0), ", M, 3], got ", points.sizes());
  check_floating(queries, "queries");
  check_like(points, "points", queries, "queries");
  constexpr int64_t kMostRows = std::numeric_limits<int32_t>::max();
  TORCH_CHECK_VALUE(queries.size(1) <= kMostRows && points.size(1) <= kMostRows,
                    "queries and points must each have under 2^31 rows in a cloud, got ",
                    queries.size(1), " and ", points.size(1));
}
