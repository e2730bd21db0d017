#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/space/mesh_product.hpp>
#include <sonde/space/snapshots.hpp>

namespace sonde {
namespace {

/// Taken from the first snapshot, so that a constant cell's mean is that constant exactly.
SONDE_VECTORISED void average_snapshots(const double* values, std::span<const Index> times,
                                        std::span<const double> shares, double* __restrict out) {
  const double* first = column(values, times.front());
  std::fill_n(out, tile_rows, 0.0);
  for (std::size_t t = 0; t < times.size(); ++t) {
    const double* snapshot = column(values, times[t]);
    for (Index i = 0; i < tile_rows; ++i) out[i] += shares[t] * (snapshot[i] - first[i]);
  }
  for (Index i = 0; i < tile_rows; ++i) out[i] += first[i];
}

SONDE_VECTORISED void subtract_mean(const double* values, std::span<const Index> times,
                                    const double* mean, double factor, double* __restrict out) {
  for (const Index time : times) {
    for (Index i = 0; i < tile_rows; ++i) out[i] = factor * (column(values, time)[i] - mean[i]);
    out += tile_rows;
  }
}

Columns series_of(const Snapshots& data, Index variable) {
  return column_range(data.values, {variable * data.count, (variable + 1) * data.count});
}

/// For each of this rank's cells, the chance that it is among about `count`.
std::vector<double> drawing_chances(const Snapshots& data, const Columns& variances, Index count) {
  const Dictionary& cells = data.cells;
  std::vector<double> chances(cells.rows(), 1);
  // A sample of most of the cells would save little.
  if (2 * cells.size() <= 3 * count) return chances;
  Matrix units(data.variable_count(), 1);
  for (Index v = 0; v < units.rows(); ++v) units(v, 0) = std::pow(data.variables[v].scale, -2);
  const Columns energy =
      scaled_rows(mixed_columns(variances, units), squared_row_norms(data.root_weights));
  // The cell's weighted variance, whether it has weight, and whether it is allowed.
  const Columns shares = computed_block(3, [&](Index number, double* out) {
    const double* allowed = cells.tile(number)[Block::allowed];
    const double* roots = data.root_weights->tile(number);
    std::copy_n(energy->tile(number), tile_rows, out);
    for (Index i = 0; i < tile_rows; ++i) {
      column(out, 1)[i] = static_cast<double>(roots[i] > 0);
      column(out, 2)[i] = static_cast<double>(allowed == nullptr || allowed[i] != 0);
    }
  });
  std::vector<double> factors = column_sums(cells, *shares);
  for (double& factor : factors) factor = factor > 0 ? static_cast<double>(count) / 2 / factor : 0;
  for (Index row = 0; row < cells.rows(); ++row) {
    const double* own = shares->tile(row / tile_rows) + (row % tile_rows);
    const auto part = [&](Index j) { return factors[j] * *column(own, j); };
    chances[row] = std::min(std::max(part(0) + part(1), part(2)), 1.0);
  }
  return chances;
}

}  // namespace

Columns snapshot_mean(const Snapshots& data, Index variable, const Times& times, double half_life) {
  std::vector<double> shares(times.size());
  std::ranges::transform(times, shares.begin(), [&](Index time) {
    return std::exp2(static_cast<double>(time - times.back()) / half_life);
  });
  scale(shares, 1 / std::accumulate(shares.begin(), shares.end(), 0.0));
  return computed_block(
      1, [series = series_of(data, variable), times, shares](Index number, double* out) {
        average_snapshots(series->tile(number), times, shares, out);
      });
}

Columns departures(const Snapshots& data, Index variable, const Times& times, Columns mean,
                   double factor) {
  return computed_block(
      std::ssize(times), [series = series_of(data, variable), times, mean = std::move(mean),
                          factor](Index number, double* out) {
        subtract_mean(series->tile(number), times, mean->tile(number), factor, out);
      });
}

Columns anomalies(const Snapshots& data, Index variable, const Times& times) {
  return departures(data, variable, times, snapshot_mean(data, variable, times),
                    1 / std::sqrt(static_cast<double>(times.size())));
}

std::vector<double> means_over_cells(const Snapshots& data, const Columns& values) {
  const Columns weights = squared_row_norms(data.root_weights);
  std::vector<double> sums =
      column_sums(data.cells, *side_by_side({scaled_rows(values, weights), weights}));
  const double weight = sums.back();
  sums.pop_back();
  for (double& sum : sums) sum /= weight;
  return sums;
}

Columns cell_variances(const Snapshots& data, const Times& times) {
  std::vector<Columns> parts;
  parts.reserve(data.variables.size());
  for (Index v = 0; v < data.variable_count(); ++v) {
    parts.push_back(squared_row_norms(anomalies(data, v, times)));
  }
  return stored_block(data.cells.comm(), data.cells.rows(), *side_by_side(parts));
}

std::vector<double> mean_variances(const Snapshots& data, const Times& times) {
  return means_over_cells(data, cell_variances(data, times));
}

std::vector<Index> draw_cells(const Snapshots& data, const Columns& variances, Index count,
                              Random random) {
  const std::vector<double> chances = drawing_chances(data, variances, count);
  std::vector<Index> indices;
  for (Index row = 0; row < data.cells.rows(); ++row) {
    const Index index = data.cells.index(row);
    if (random.uniform(index) < chances[row]) indices.push_back(index);
  }
  return data.cells.comm().concatenate(indices);
}

Snapshots sample_cells(const Snapshots& data, const Columns& variances, Index count,
                       std::span<const Index> required, Random random) {
  const LogEvent event("SampleCells");
  std::vector<double> chances = drawing_chances(data, variances, count);
  Dictionary whole = data.cells;
  for (const Index index : required) {
    if (const Index row = whole.row_of(index); row >= 0) chances[row] = 1;
  }
  std::vector<Index> rows;
  const auto roots = stored_block(whole.comm(), whole.rows(), *data.root_weights);
  for (Index row = 0; row < whole.rows(); ++row) {
    if (random.uniform(whole.index(row)) >= chances[row]) continue;
    rows.push_back(row);
    roots->at(row, 0) /= std::sqrt(chances[row]);
  }
  whole.attach(Block::kernel, data.values);
  whole.attach(Block::extra, roots);
  Points chosen = whole.gather(rows);

  Snapshots sample = data;
  sample.values = chosen.source(Block::kernel);
  sample.root_weights = chosen.source(Block::extra);
  chosen.attach(Block::kernel, nullptr);
  chosen.attach(Block::extra, nullptr);
  const Geometry& geometry = whole.geometry();
  sample.cells = Dictionary(MPI_COMM_SELF, std::move(chosen),
                            {.axis_names = geometry.axis_names,
                             .geographic = geometry.geographic,
                             .origin = geometry.origin});
  return sample;
}

}  // namespace sonde
