#include "io/stack.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <sonde/parallel/error.hpp>

#include "io/slabs.hpp"

namespace sonde {
namespace {

/// A slab of this many values stays in cache between being read and being stored.
constexpr Index stack_slab = Index{1} << 16;

/// The fields that one layer holds, by their numbers in it.
struct LayerFields {
  std::vector<Index> numbers;
  Index first_position;
};

bool visit_leading_fields(const Array& array, Index inner, const LayerFields& fields, Range cells,
                          const FieldVisitor& visit) {
  std::vector<double> slab(std::min(stack_slab, cells.size()));
  for (Index i = 0; i < std::ssize(fields.numbers); ++i) {
    for (Index first = cells.begin; first < cells.end; first += stack_slab) {
      const std::span values = std::span(slab).first(std::min(stack_slab, cells.end - first));
      const Index start = (fields.numbers[i] * inner) + first;
      array.read({start, start + std::ssize(values)}, values);
      if (!visit(fields.first_position + i, first, values)) return false;
    }
  }
  return true;
}

/// The array is outer x count x inner, and is read in runs of whole outer positions.
bool visit_inner_fields(const Array& array, Index count, Index inner, const LayerFields& fields,
                        Range cells, const FieldVisitor& visit) {
  const Index step = std::max<Index>(1, 4 * stack_slab / (count * inner));
  const Index outer_end = (cells.end + inner - 1) / inner;
  std::vector<double> slab;
  std::vector<double> values;
  for (Index outer = cells.begin / inner; outer < outer_end; outer += step) {
    const Index end = std::min(outer + step, outer_end);
    slab.resize((end - outer) * count * inner);
    array.read({outer * count * inner, end * count * inner}, slab);
    const Range part{std::max(cells.begin, outer * inner), std::min(cells.end, end * inner)};
    values.resize((end - outer) * inner);
    for (Index i = 0; i < std::ssize(fields.numbers); ++i) {
      for (Index o = 0; o < end - outer; ++o) {
        const double* run = &slab[((o * count) + fields.numbers[i]) * inner];
        for (Index j = 0; j < inner; ++j) values[(o * inner) + j] = run[j];
      }
      const std::span wanted = std::span(values).subspan(part.begin - (outer * inner), part.size());
      if (!visit(fields.first_position + i, part.begin, wanted)) return false;
    }
  }
  return true;
}

/// Returns how many are NaN, and raises `greatest` to the size of the others.
SONDE_VECTORISED Index survey_values(std::span<const double> values, double& greatest) {
  Index gaps = 0;
  Index greater = 0;
  const double so_far = greatest;
  for (const double value : values) {
    gaps += static_cast<Index>(std::isnan(value));
    greater += static_cast<Index>(std::abs(value) > so_far);
  }
  for (Index i = 0; greater > 0 && i < std::ssize(values); ++i) {
    greatest = std::max(greatest, std::abs(values[i]));
  }
  return gaps;
}

Index first_row_from(const Candidates& local, Index index) {
  return *std::ranges::partition_point(std::views::iota(Index{0}, local.rows()),
                                       [&](Index row) { return local.index(row) < index; });
}

}  // namespace

Index StackLayer::fields() const {
  return cell_count(std::span(shape).subspan(axes.begin, axes.size()));
}

std::vector<Index> StackLayer::cell_shape() const {
  std::vector<Index> rest = shape;
  rest.erase(rest.begin() + axes.begin, rest.begin() + axes.end);
  return rest;
}

StackLayer layer_of(const std::shared_ptr<const Array>& array, Range axes) {
  return {[array] { return array; }, array->shape(), axes};
}

Index stacked_fields(const Stack& stack) {
  Index count = 0;
  for (const StackLayer& layer : stack) count += layer.fields();
  return count;
}

void visit_fields(const Stack& stack, std::span<const Index> fields, Range cells,
                  const FieldVisitor& visit) {
  Index before = 0;
  Index position = 0;
  for (const StackLayer& layer : stack) {
    LayerFields own{{}, position};
    for (; position < std::ssize(fields) && fields[position] < before + layer.fields();
         ++position) {
      own.numbers.push_back(fields[position] - before);
    }
    before += layer.fields();
    if (own.numbers.empty() || cells.size() == 0) continue;
    const Index inner = cell_count(std::span(layer.shape).subspan(layer.axes.end));
    const bool leading = inner == cell_count(layer.cell_shape());
    if (!(leading ? visit_leading_fields(*layer.open(), inner, own, cells, visit)
                  : visit_inner_fields(*layer.open(), layer.fields(), inner, own, cells, visit))) {
      return;
    }
  }
}

LoadedFields load_fields(const Stack& stack, std::span<const Index> fields, const Candidates& local,
                         PackedTiles& out, Index first_column) {
  LoadedFields loaded{.gaps = std::vector<Index>(fields.size())};
  if (local.rows() == 0) return loaded;
  const Range cells{local.index(0), local.index(local.rows() - 1) + 1};
  visit_fields(stack, fields, cells, [&](Index position, Index first, std::span<double> values) {
    const Range rows{first_row_from(local, first),
                     first_row_from(local, first + std::ssize(values))};
    if (rows.size() < std::ssize(values)) {
      for (Index i = 0; i < rows.size(); ++i)
        values[i] = values[local.index(rows.begin + i) - first];
    }
    loaded.gaps[position] += survey_values(values.first(rows.size()), loaded.greatest);
    loaded.exact = out.store_rows(rows.begin, first_column + position, values.first(rows.size()));
    return loaded.exact;
  });
  return loaded;
}

Columns load_whole_fields(const std::shared_ptr<const Array>& array, Range axes,
                          const Candidates& local) {
  const Stack stack{layer_of(array, axes)};
  std::vector<Index> fields(stacked_fields(stack));
  std::iota(fields.begin(), fields.end(), 0);
  const auto values = std::make_shared<PackedTiles>(local.rows(), std::ssize(fields), false);
  const std::vector<Index> gaps = load_fields(stack, fields, local, *values).gaps;
  const Index field = std::ranges::max_element(gaps) - gaps.begin();
  for (Index row = 0; gaps[field] > 0 && row < local.rows(); ++row) {
    if (std::isnan(column(values->tile(row / tile_rows), field)[row % tile_rows])) {
      throw InputError("{}: vector {} has no value at the candidate with index {}", array->origin(),
                       field, local.index(row));
    }
  }
  return values;
}

}  // namespace sonde
