#include "estimate/picking_modes.hpp"

#include <algorithm>
#include <cmath>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/space/noise.hpp>

namespace sonde {
namespace {

/// Each observed variable's modes, as a map on columns of the cells.
struct ModeMap {
  std::vector<Columns> sources;
  Matrix mix;
  std::vector<double> energies;
};

/// Nystrom's method, on cells that are drawn by their variance.
ModeMap tapered_modes(const Snapshots& data, const Lesson& lesson, const Taper& taper, Index count,
                      const std::vector<Columns>& departures) {
  const Index variables = data.variable_count();
  const Snapshots sample =
      sample_cells(data, cell_variances(data, lesson.times),
                   std::clamp<Index>(4 * count, 128, std::max<Index>(512, count)) /
                       std::min<Index>(variables, 4),
                   {}, Random(3));
  std::vector<Columns> sampled;
  sampled.reserve(variables);
  for (Index v = 0; v < variables; ++v) sampled.push_back(anomalies(sample, v, lesson.times));
  Dictionary landmarks = with_features(sample.cells, sampled, lesson.pod, taper);
  landmarks.attach(Block::extra, sample.root_weights);
  const auto space = covariance_space(landmarks, variables, std::vector<double>(variables), taper);
  Matrix kernel = kernel_matrix(*space, landmarks);
  const Index size = kernel.rows();
  std::vector<double> roots(size);
  for (Index i = 0; i < size; ++i) {
    roots[i] = landmarks.value(Block::extra, i / variables) / data.variables[i % variables].scale;
  }
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i < size; ++i) kernel(i, j) *= roots[i] * roots[j];
  }
  const Spectrum spectrum = eigen_decomposition(std::move(kernel));
  ModeMap map{.mix = Matrix(size, std::min(count, size))};
  for (Index j = 0; j < map.mix.cols(); ++j) {
    const double energy = spectrum.values[size - 1 - j];
    if (energy <= 1e-13 * spectrum.values.back()) break;
    for (Index i = 0; i < size; ++i) {
      map.mix(i, j) = roots[i] * spectrum.vectors(i, size - 1 - j) / std::sqrt(energy);
    }
    map.energies.push_back(energy);
  }
  map.mix.resize(size, std::ssize(map.energies));
  const std::shared_ptr<const KernelColumns> columns = space->columns(landmarks);
  const Dictionary cells = with_features(data.cells, departures, lesson.pod, taper);
  for (Index v = 0; v < data.observed; ++v) {
    // The columns need their space alive.
    map.sources.push_back(
        computed_block(size, [space, columns, cells, v, size](Index number, double* out) {
          columns->fill(cells.tile(number), v, {0, size}, out);
        }));
  }
  return map;
}

}  // namespace

PickingModes::PickingModes(const Snapshots& data, const Lesson& lesson, Index points,
                           const Taper& taper)
    : cells_(data.cells), readings_(data.observed) {
  const LogEvent event("PickingModes");
  std::vector<Columns> departures;
  departures.reserve(data.variables.size());
  for (Index v = 0; v < data.variable_count(); ++v) {
    departures.push_back(anomalies(data, v, lesson.times));
  }
  const Index wanted = std::max<Index>(96, 2 * points * readings_);
  const Index known = std::min(wanted, lesson.pod.rank());
  const auto energies = std::span(lesson.pod.energies).first(known);
  ModeMap map{departures, lesson.pod.leading(known), {energies.begin(), energies.end()}};
  if (taper.share > 0) {
    ModeMap tapered = tapered_modes(data, lesson, taper, wanted, departures);
    if (!tapered.energies.empty()) map = std::move(tapered);
  }
  energies_ = map.energies;
  scale(energies_, 1 / summed(energies_));

  const Index count = map.mix.cols();
  const auto stored = std::make_shared<PackedTiles>(cells_.rows(), readings_ * count, true);
  const auto noise = std::make_shared<PackedTiles>(cells_.rows(), readings_, false);
  const TileBuffer modes(readings_ * count);
  const TileBuffer rest(readings_ + 1);
  std::vector<Matrix> mixes(readings_, map.mix);
  // In multiples of each variable's own spread, which single precision always holds.
  for (Index v = 0; v < readings_; ++v) {
    scale(mixes[v].values(), 1 / std::sqrt(lesson.mean_variances[v]));
  }
  for (Index number = 0; number < cells_.tiles(); ++number) {
    for (Index v = 0; v < readings_; ++v) {
      double* own = modes[v * count];
      const double* whole = departures[v]->tile(number);
      multiply({map.sources[v]->tile(number), map.mix.rows()}, mixes[v], own);
      // What the modes leave of a cell's variance acts as noise.
      row_products(whole, whole, departures[v]->width(), rest[v]);
      row_products(own, own, count, rest[readings_]);
      const double unit = 1 / lesson.mean_variances[v];
      for (Index i = 0; i < tile_rows; ++i) {
        rest[v][i] = std::max((unit * rest[v][i]) - rest[readings_][i], 0.0) +
                     (unit * data.variables[v].noise);
      }
    }
    stored->store_tile(number, modes.data());
    noise->store_tile(number, rest.data());
  }
  cells_.attach(Block::kernel, stored);
  cells_.attach(Block::basis, stored);
  cells_.attach(Block::noise, noise);
}

Problem PickingModes::problem(double nugget) const {
  return {cells_,
          with_noise(covariance_space(cells_, readings_, std::vector(readings_, nugget)), 0),
          tabulated_subspace(std::ssize(energies_), energies_)};
}

}  // namespace sonde
