// Sensors that read linear combinations of the cells' values. With L the matrix of all their
// readings, the kernel is L K L', and the basis L B.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <sonde/parallel/petsc.hpp>
#include <sonde/subspace/field.hpp>

#include "dictionary/mesh_vectors.hpp"
#include "linalg/sparse_operator.hpp"
#include "space/mesh_kernel.hpp"
#include "space/solved_space.hpp"
#include "subspace/sensor_parts.hpp"

namespace sonde {
namespace {

/// This rank's sensors, before they have blocks.
struct SensorRows {
  Index readings = 1;
  SparseRows functionals;  ///< `readings` rows a sensor.
  std::vector<Index> indices;
  std::vector<Index> cells;  ///< The local row of its cell, or -1 for a row of the user's matrix.
  Index matrix_rows = 0;     ///< Of the user's tallest matrix.

  [[nodiscard]] Index size() const { return std::ssize(indices); }
  void add(Index index, Index cell, const std::vector<SparseRows>& matrices, Index row) {
    indices.push_back(index);
    cells.push_back(cell);
    for (const SparseRows& matrix : matrices) functionals.append_row(matrix, row);
    for (Index a = std::ssize(matrices); a < readings; ++a) functionals.end_row();
  }
};

/// The sites that this rank holds: those around its own cells, so that indices ascend.
Range sites_around_cells(const Dictionary& cells) {
  const Index own_end = cells.rows() > 0 ? cells.index(cells.rows() - 1) + 1 : 0;
  Range sites;
  const std::vector<Index> ends = cells.comm().concatenate(std::vector{own_end});
  for (int rank = 0; rank <= cells.comm().rank(); ++rank) {
    sites = {sites.end, std::max(sites.end, ends[rank])};
  }
  if (cells.comm().rank() + 1 == cells.comm().size()) sites.end = std::numeric_limits<Index>::max();
  return sites;
}

SparseRows point_values(const Dictionary& cells) {
  const Index first = cells.comm().sum_before(cells.rows());
  SparseRows rows;
  for (Index row = 0; row < cells.rows(); ++row) {
    rows.add(first + row, 1);
    rows.end_row();
  }
  return rows;
}

SensorRows sensor_rows(const Dictionary& cells, std::vector<SensorKind> kinds, double memory) {
  const Comm comm = cells.comm();
  const Index count = std::ssize(kinds);
  SensorRows sensors;
  std::vector<Index> heights;
  for (const SensorKind& kind : kinds) {
    heights.push_back(kind.functionals.empty() ? 0 : comm.max(kind.functionals.front().rows()));
    sensors.readings = std::max(sensors.readings, std::ssize(kind.functionals));
  }
  sensors.matrix_rows = std::ranges::max(heights);
  const Range sites =
      std::ranges::min(heights) == 0 ? sites_around_cells(cells) : comm.share(sensors.matrix_rows);

  std::vector<std::array<Index, 2>> order;  // The index, and the row in its kind's matrices.
  for (Index k = 0; k < count; ++k) {
    std::vector<SparseRows>& matrices = kinds[k].functionals;
    const Index own = std::max<Index>(std::min(sites.end, heights[k]) - sites.begin, 0);
    for (SparseRows& matrix : matrices) matrix = scatter_rows(comm, std::move(matrix), own);
    if (heights[k] == 0) {
      matrices = {kinds[k].radius > 0
                      ? local_averages(cells, kinds[k].radius, kinds[k].pitch, memory)
                      : point_values(cells)};
    }
    for (Index row = 0; row < matrices.front().rows(); ++row) {
      if (heights[k] == 0 && matrices.front().length(row) == 0) continue;
      order.push_back(
          {((heights[k] == 0 ? cells.index(row) : sites.begin + row) * count) + k, row});
    }
  }
  std::ranges::sort(order);
  for (const auto& [index, row] : order) {
    sensors.add(index, heights[index % count] == 0 ? row : -1, kinds[index % count].functionals,
                row);
  }
  return sensors;
}

/// The centre of each sensor's cells, weighted by the sizes of its coefficients.
Matrix centres_of_support(const Dictionary& cells, const SensorRows& sensors,
                          const SparseOperator& magnitudes) {
  const auto sums_of = [&](std::span<const double> values) {
    const std::vector<double> by_reading = magnitudes.times(values);
    std::vector<double> sums(sensors.size());
    for (Index k = 0; k < std::ssize(by_reading); ++k) sums[k / sensors.readings] += by_reading[k];
    return sums;
  };
  const std::vector<double> totals = sums_of(std::vector<double>(cells.rows(), 1));
  const Matrix places = cells.embedding()(cells).transposed();
  Matrix centres(sensors.size(), places.cols());
  for (Index a = 0; a < places.cols(); ++a) {
    const std::vector<double> sums = sums_of(places.col(a));
    for (Index i = 0; i < sensors.size(); ++i)
      centres(i, a) = sums[i] / std::max(totals[i], DBL_MIN);
  }
  if (!cells.geometry().geographic) return centres;
  constexpr double degrees = 180 / std::numbers::pi;
  Matrix angles(sensors.size(), 2);
  for (Index i = 0; i < sensors.size(); ++i) {
    angles(i, 0) = degrees * std::atan2(centres(i, 1), centres(i, 0));
    angles(i, 1) = degrees * std::atan2(centres(i, 2), std::hypot(centres(i, 0), centres(i, 1)));
  }
  return angles;
}

Dictionary sensor_dictionary(const Dictionary& cells, const SensorRows& sensors,
                             const SparseOperator& magnitudes, Index kinds) {
  Candidates local(sensors.indices);
  const auto inherit = [&](Block block, Matrix values) {
    if (!cells.has(block)) return;
    const Matrix of_cells = cells.matrix(block);
    for (Index j = 0; j < values.cols(); ++j) {
      for (Index i = 0; i < values.rows(); ++i) {
        if (sensors.cells[i] >= 0) values(i, j) = of_cells(sensors.cells[i], j);
      }
    }
    local.attach(block, values);
  };
  inherit(Block::allowed, Matrix(sensors.size(), 1, 1));
  Geometry geometry = cells.geometry();
  if (sensors.matrix_rows == 0) {
    inherit(Block::coordinates, Matrix(sensors.size(), cells.axes()));
    inherit(Block::weight, Matrix(sensors.size(), 1));
  } else {
    inherit(Block::coordinates, centres_of_support(cells, sensors, magnitudes));
    const Index last = cells.comm().max(sensors.indices.empty() ? 0 : sensors.indices.back());
    geometry.shape = {(last / kinds) + 1};
    geometry.dimension_names = {"site"};
    geometry.grid_coordinates.clear();
  }
  return {cells.comm(), std::move(local), with_kind_axis(std::move(geometry), kinds)};
}

/// The most that a reading cancels: sum |f_i| sqrt(k_ii) over sqrt(k(f, f)).
double worst_cancellation(const Problem& mesh, const SparseOperator& magnitudes,
                          const std::vector<double>& forms, Index readings) {
  std::vector<double> deviations(mesh.dictionary.tiles() * tile_rows);
  const TileBuffer diagonal(1);
  for (Index t = 0; t < mesh.dictionary.tiles(); ++t) {
    mesh.space->diagonal(mesh.dictionary.tile(t), diagonal.data());
    std::transform(diagonal[0], diagonal[1], &deviations[t * tile_rows],
                   [](double variance) { return std::sqrt(variance); });
  }
  deviations.resize(mesh.dictionary.rows());
  const std::vector<double> sizes = magnitudes.times(deviations);
  double worst = 1;
  for (Index k = 0; k < std::ssize(sizes); ++k) {
    const double variance = std::max(forms[(k * readings) + (k % readings)], 0.0);
    if (sizes[k] > 0) worst = std::max(worst, sizes[k] / std::sqrt(variance));
  }
  return mesh.comm().max(worst);
}

/// How much a sum over a functional's cells magnifies their errors.
struct FunctionalError {
  Index terms;
  double cancellation;
};

class FunctionalSpace final : public SolvedSpace, public IndirectReadings {
 public:
  FunctionalSpace(const Dictionary& sensors, Index readings, double memory, Problem mesh,
                  std::shared_ptr<const MeshKernel> kernel, SparseOperator functionals,
                  FunctionalError error)
      : SolvedSpace(sensors, readings, memory),
        mesh_(std::move(mesh)),
        kernel_(std::move(kernel)),
        functionals_(std::move(functionals)),
        error_(error) {}

  [[nodiscard]] double rounding() const override {
    return kernel_->functional_rounding(error_.terms, error_.cancellation);
  }

  [[nodiscard]] FieldModel field_model(const Problem& /*problem*/,
                                       const Points& design) const override {
    std::vector<SparseRows> rows(design.rows() * readings());
    for (Index k = 0; k < std::ssize(rows); ++k) {
      rows[k] = shared_row(design.index(k / readings()), k % readings());
    }
    return {mesh_.dictionary, mesh_.space, mesh_.subspace, kernel_->representers(rows)};
  }

 private:
  /// Collective. One reading's functional, on every rank.
  [[nodiscard]] SparseRows shared_row(Index index, Index reading) const {
    const Index row = candidates().row_of(index);
    const SparseRows own = row >= 0 ? functionals_.row((row * readings()) + reading) : SparseRows();
    SparseRows shared{.columns = mesh_.comm().concatenate(own.columns),
                      .values = mesh_.comm().concatenate(own.values)};
    shared.end_row();
    return shared;
  }
  [[nodiscard]] std::vector<double> solve_column(Index index, Index reading) const override {
    return functionals_.times(kernel_->representer(shared_row(index, reading)));
  }

  Problem mesh_;
  std::shared_ptr<const MeshKernel> kernel_;
  SparseOperator functionals_;
  FunctionalError error_;
};

/// The mesh's subspace, whose readings the sensors carry as Block::basis.
class FunctionalSubspace final : public Subspace {
 public:
  FunctionalSubspace(std::shared_ptr<const Subspace> cells, FunctionalError error)
      : cells_(std::move(cells)), error_(error) {}

  [[nodiscard]] Index dimension() const override { return cells_->dimension(); }
  [[nodiscard]] double defect() const override { return cells_->defect(); }
  [[nodiscard]] std::vector<double> variances() const override { return cells_->variances(); }
  [[nodiscard]] double rounding() const override {
    return error_.cancellation *
           (cells_->rounding() + (static_cast<double>(error_.terms) * DBL_EPSILON));
  }
  void evaluate(const Tile& tile, Index reading, double* out) const override {
    tabulated_subspace(dimension())->evaluate(tile, reading, out);
  }

 private:
  std::shared_ptr<const Subspace> cells_;
  FunctionalError error_;
};

std::shared_ptr<const TileSource> basis_on_cells(const Problem& mesh) {
  if (mesh.dictionary.has(Block::basis)) return mesh.dictionary.source(Block::basis);
  return computed_block(mesh.dimension(), [&mesh](Index number, double* out) {
    mesh.subspace->evaluate(mesh.dictionary.tile(number), 0, out);
  });
}

}  // namespace

Problem with_functionals(const Problem& mesh, std::vector<SensorKind> kinds, double memory) {
  const LogEvent event("Functionals");
  const Comm comm = mesh.comm();
  const Dictionary& cells = mesh.dictionary;
  const Index kind_count = std::ssize(kinds);
  const SensorRows sensors = sensor_rows(cells, std::move(kinds), memory);
  const Index m = sensors.readings;
  auto kernel = mesh_kernel(mesh.space, cells);
  const std::vector<double> forms = kernel->forms(sensors.functionals, m);

  Dictionary dictionary;
  FunctionalError error{comm.max(sensors.functionals.longest_row()), 1};
  {
    const auto magnitudes = SparseOperator::magnitudes(comm, sensors.functionals, cells.rows());
    dictionary = sensor_dictionary(cells, sensors, magnitudes, kind_count);
    error.cancellation = worst_cancellation(mesh, magnitudes, forms, m);
  }
  if (!(kernel->functional_rounding(error.terms, error.cancellation) < 1e-2)) {
    throw InputError(
        "a row of the sensors' matrix cancels to rounding in this space, as a "
        "difference of two cells at one place does");
  }

  Matrix diagonal(m * m, sensors.size());
  std::ranges::copy(forms, diagonal.data());
  dictionary.attach(Block::kernel, diagonal.transposed());
  SparseOperator functionals(comm, sensors.functionals, cells.rows());
  dictionary.attach(Block::basis,
                    map_columns(cells, *basis_on_cells(mesh), sensors.size(), m,
                                [&](std::span<const double> x) { return functionals.times(x); }));
  return {dictionary,
          std::make_shared<FunctionalSpace>(dictionary, m, memory, mesh, std::move(kernel),
                                            std::move(functionals), error),
          std::make_shared<FunctionalSubspace>(mesh.subspace, error)};
}

}  // namespace sonde
