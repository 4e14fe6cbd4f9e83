// Stage 4, tuned: compare only points that are close. A grid finds them fastest, until its cells
// are so crowded that it pays to stop short of the radius, as a tree can.
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <torch/library.h>

#include <optional>
#include <vector>

#include "../common/huge_pages.h"
#include "../common/share_out.h"
#include "checks.h"
#include "grid.h"
#include "tree.h"

constexpr double kCrowdedCell = 16;  // points; about where the two take the same time

template <typename T>
void search(const at::Tensor& points, double radius, int32_t* nearest) {
  const int64_t clouds = points.size(0), count = points.size(1), slices = (count + 255) / 256;
  const int64_t grain = 1 + 256 / (1 + count);
  const T limit = squared_radius<T>(radius);
  if (count <= kLanes<T>) return search_trees(points, limit, nearest);  // Too few for a grid.
  const int64_t size = Grid<T>::kArrays * (count + kLanes<T>);
  const at::Tensor storage = on_huge_pages(points.new_empty({clouds, size}));
  T* room = storage.mutable_data_ptr<T>();
  std::vector<std::optional<Grid<T>>> grids(clouds);
  share_out(clouds, grain, [&](int64_t cloud) {
    grids[cloud].emplace(points.accessor<const T, 3>()[cloud], radius, room + cloud * size);
  });
  double crowding = 0;
  for (const auto& grid : grids) crowding += grid->crowding / clouds;
  if (crowding > kCrowdedCell) return search_trees(points, limit, nearest);
  share_out(clouds * slices, grain, [&](int64_t item) {
    const int64_t cloud = item / slices, first = item % slices * 256;
    for (int64_t p = first; p < std::min(first + 256, count); ++p) {
      grids[cloud]->select(p, limit, nearest + cloud * count * 8);
    }
  });
}

at::Tensor cube_select(const at::Tensor& points, double radius) {
  check_cube_select(points, radius);
  at::Tensor nearest = on_huge_pages(
      at::empty({points.size(0), points.size(1), 8}, points.options().dtype(at::kInt)));
  AT_DISPATCH_FLOATING_TYPES(points.scalar_type(), "cube_select", [&] {
    search<scalar_t>(points, radius, nearest.mutable_data_ptr<int32_t>());
  });
  return nearest;
}

TORCH_LIBRARY(kernels, m) {
  m.def("cube_select(Tensor points, float radius) -> Tensor");
}

TORCH_LIBRARY_IMPL(kernels, CPU, m) {
  m.impl("cube_select", cube_select);
}
