#include "core/kernels/walk/execute.h"

#include <algorithm>
#include <array>

#include "core/kernels/simd/float_environment.h"
#include "core/kernels/simd/isa.h"
#include "core/kernels/simd/streaming.h"
#include "core/kernels/walk/block_copier.h"
#include "core/kernels/walk/plane_copier.h"
#include "core/os/workers.h"

namespace tb {
namespace {

// These count the bytes that are read and written.
// A copy this large would push most of its own target out of the caches.
constexpr int64_t kStreamedBytes = int64_t{24} << 20;
// A transpose gains sooner, because its scattered stores wait longer for their lines.
constexpr int64_t kStreamedTransposeBytes = int64_t{8} << 20;
// What a thread takes at a time.
constexpr int64_t kPieceBytes = int64_t{1} << 20;

// Planes are cut at multiples of this, which keeps threads off each other's cache lines.
constexpr int64_t kCutUnit = 512;

int64_t divide_up(int64_t total, int64_t part) { return (total - 1) / part + 1; }

// The same region of some consecutive planes.
struct Piece {
  int64_t first_plane, planes;
  Region region;
};

[[gnu::noinline]] void copy_piece(const Plan& plan, const Recipe& recipe, Ints origin, bool stream,
                                  Piece piece) {
  const DefaultFloatEnvironment environment;
  PlaneCopier copier(plan, recipe, origin, stream);
  const auto outer = plan.axes().subspan(2);
  std::array<int64_t, TB_MAX_RANK> index;
  for (size_t axis = 0; axis < outer.size(); ++axis) {
    index[axis] = piece.first_plane % outer[axis].size;
    piece.first_plane /= outer[axis].size;
  }
  for (int64_t plane = 0; plane < piece.planes; ++plane) {
    copier.copy(index.data(), piece.region);
    for (size_t axis = 0; axis < outer.size() && ++index[axis] == outer[axis].size; ++axis) {
      index[axis] = 0;
    }
  }
  if (stream) end_streaming();
}

// Whether pieces would write no byte in common.
bool can_be_cut(const Plan& plan) {
  if (plan.is_ordered()) return false;
  if (!plan.to().type->is_packed()) return true;
  const int64_t per_byte = 8 / plan.to().type->bits;
  return plan.to().start % per_byte == 0 &&
         std::ranges::all_of(plan.axes().subspan(1), [&](const Plan::Axis& axis) {
           return axis.to_stride % per_byte == 0;
         });
}

// The shape of the regions, of about `elements` each, that a plane is cut into.
TileShape cut_plane(const Plan& plan, TileShape plane, int64_t elements) {
  const auto cut = [&](int64_t size, int64_t other) {
    return std::min(size, divide_up(divide_up(elements, other), kCutUnit) * kCutUnit);
  };
  if (!plan.is_transposed()) {
    return {std::min(plane.rows, divide_up(elements, plane.columns)), cut(plane.columns, 1)};
  }
  // Transposing is quickest along whole rows of the source, unless they are much the longer side.
  const bool source_runs_down = &PlaneAxes(plan).rows == &plan.axes()[1];
  if (source_runs_down ? plane.rows > 2 * plane.columns : 2 * plane.rows >= plane.columns) {
    return {cut(plane.rows, plane.columns), plane.columns};
  }
  return {plane.rows, cut(plane.columns, plane.rows)};
}

bool is_one_short_row(const Plan& plan, const Recipe& recipe, int64_t element_bytes) {
  const Plan::Axis& row = plan.axes()[0];
  return plan.axes()[1].size == 1 && row.size < kThreadedBytes / element_bytes &&
         recipe.varying_axes == 0 && !plan.to().type->is_packed() &&
         !plan.from().type->is_packed() &&
         (recipe.conversion.is_empty() || (row.to_stride == 1 && row.from_stride == 1));
}

void copy_row(const Plan& plan, const Recipe& recipe) {
  const Plan::Axis& row = plan.axes()[0];
  const auto start_of = [](const Plan::End& end) {
    return end.data + end.start * end.type->bytes();
  };
  if (recipe.conversion.is_empty()) {
    return move_run(start_of(plan.to()), row.to_stride, start_of(plan.from()), row.from_stride,
                    row.size, plan.to().type->bytes());
  }
  const DefaultFloatEnvironment environment;
  recipe.conversion.run(start_of(plan.from()), start_of(plan.to()), row.size, recipe.coefficients);
}

// Not inlined, so that its tables and a PlaneCopier are never on the stack together.
[[gnu::noinline]] void copy_blocks(const Plan& plan, const Recipe& recipe, int64_t element_bytes) {
  const BlockCopier copier(plan, recipe);
  const int64_t blocks = copier.block_count(),
                block_bytes = copier.elements_in_block() * element_bytes;
  const int64_t each =
      blocks < kThreadedBytes / block_bytes ? blocks : divide_up(kPieceBytes, block_bytes);
  os::parallel_for(divide_up(blocks, each), recipe.max_threads, [&](int64_t piece) {
    const DefaultFloatEnvironment environment;
    copier.copy(piece * each, std::min(each, blocks - piece * each));
  });
}

// A line that is partly streamed and partly stored costs many times what either does.
bool has_rows_to_stream(const Plan& plan) {
  constexpr int64_t kLineBytes = 64, kLongRowBytes = 8192;
  const int64_t bytes = unpacked_bytes(*plan.to().type);
  const auto is_whole_lines = [&](int64_t elements) { return elements * bytes % kLineBytes == 0; };
  return plan.is_transposed() || plan.axes()[0].size * bytes >= kLongRowBytes ||
         ((reinterpret_cast<uintptr_t>(plan.to().data) + plan.to().start * bytes) % kLineBytes ==
              0 &&
          is_whole_lines(plan.axes()[0].size) &&
          std::ranges::all_of(plan.axes().subspan(1), is_whole_lines, &Plan::Axis::to_stride));
}

}  // namespace

void execute(const Plan& plan, const Recipe& recipe, Ints origin) {
  if (recipe.conversion.is_empty() && plan.is_in_place()) return;
  const int64_t element_bytes = unpacked_bytes(*plan.to().type) + unpacked_bytes(*plan.from().type);
  if (is_one_short_row(plan, recipe, element_bytes)) return copy_row(plan, recipe);
  if (BlockCopier::suits(plan, recipe)) return copy_blocks(plan, recipe, element_bytes);
  const PlaneAxes axes(plan);
  const TileShape plane{axes.rows.size, axes.columns.size};
  int64_t planes = 1;
  for (const Plan::Axis& axis : plan.axes().subspan(2)) planes *= axis.size;

  const int64_t bytes =
      std::min(planes * plane.rows * plane.columns, kStreamedBytes) * element_bytes;
  const bool stream = chosen_kernels().can_stream &&
                      bytes >= (plan.is_transposed() ? kStreamedTransposeBytes : kStreamedBytes) &&
                      !plan.is_ordered() && !plan.is_in_place() &&
                      (recipe.varying_axes != 0 || has_rows_to_stream(plan));
  if (bytes < kThreadedBytes || recipe.max_threads == 1 || !can_be_cut(plan) ||
      os::max_threads() == 1) {
    return copy_piece(plan, recipe, origin, stream, {0, planes, {0, 0, plane}});
  }

  const int64_t elements = kPieceBytes / element_bytes;
  const TileShape shape = cut_plane(plan, plane, elements);
  const int64_t across = divide_up(plane.columns, shape.columns);
  const int64_t regions = across * divide_up(plane.rows, shape.rows);
  const int64_t planes_each = divide_up(elements, shape.rows * shape.columns);
  os::parallel_for(regions * divide_up(planes, planes_each), recipe.max_threads,
                   [&](int64_t piece) {
                     const int64_t first_plane = piece / regions * planes_each;
                     const int64_t row = piece % regions / across * shape.rows;
                     const int64_t column = piece % across * shape.columns;
                     const Region region{row,
                                         column,
                                         {std::min(shape.rows, plane.rows - row),
                                          std::min(shape.columns, plane.columns - column)}};
                     copy_piece(plan, recipe, origin, stream,
                                {first_plane, std::min(planes_each, planes - first_plane), region});
                   });
}

}  // namespace tb
