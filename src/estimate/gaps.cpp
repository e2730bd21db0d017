#include <algorithm>
#include <cmath>
#include <sonde/estimate/gaps.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/subspace/pod.hpp>

namespace sonde {
namespace {

constexpr Index most_gap_patterns = 32;

/// Regresses a series with gaps on a constant and the leading patterns in time.
class GapModel {
 public:
  GapModel(const Pod& pod, Times times) : times_(std::move(times)) {
    const Index count = std::min(pod.rank(), most_gap_patterns);
    const auto length = static_cast<double>(times_.size());
    double total = 0;
    for (const double energy : pod.energies) total += energy;
    patterns_ = Matrix(count + 1, std::ssize(times_), 1);
    for (Index j = 0; j < count; ++j) {
      const double size = std::sqrt(length * pod.energies[j] / total);
      for (Index t = 0; t < patterns_.cols(); ++t) patterns_(j + 1, t) = size * pod.mix(t, j);
      unexplained_ -= pod.energies[j] / total;
    }
    // The cell has detail of its own, of about the size of the weakest pattern.
    if (count > 0) unexplained_ = std::max(unexplained_, 0.0) + (pod.energies[count - 1] / total);
    unexplained_ = std::max(unexplained_, 1e-8);
  }

  /// `series` holds every snapshot of one variable at one cell.
  void fill(std::span<double> series) const {
    std::vector<Index> known;
    for (Index t = 0; t < std::ssize(times_); ++t) {
      if (!std::isnan(series[times_[t]])) known.push_back(t);
    }
    const double level = known.empty() ? 0 : series[times_[known.front()]];
    Matrix design(patterns_.rows(), std::ssize(known));
    std::vector<double> departures(known.size());
    for (Index i = 0; i < std::ssize(known); ++i) {
      std::ranges::copy(patterns_.col(known[i]), design.col(i).begin());
      departures[i] = series[times_[known[i]]] - level;
    }
    Matrix normal = gram_matrix(design, Op::transposed);
    for (Index j = 1; j < normal.rows(); ++j) normal(j, j) += unexplained_;
    std::vector<double> loads = product(design, departures);
    if (!cholesky(normal)) throw SolverError("a cell's gaps could not be filled");
    solve_lower(normal, loads);
    solve_lower(normal, loads, Op::transposed);
    for (Index t = 0; t < std::ssize(times_); ++t) {
      if (std::isnan(series[times_[t]])) series[times_[t]] = level + dot(patterns_.col(t), loads);
    }
    std::ranges::replace_if(series, [](double x) { return std::isnan(x); }, level + loads.front());
  }

 private:
  Times times_;
  Matrix patterns_;
  double unexplained_ = 1;
};

}  // namespace

void fill_gaps(const Snapshots& data, PackedTiles& values, const Times& times) {
  const LogEvent event("FillGaps");
  const Index width = values.width();
  Snapshots finite = data;
  finite.values = zero_for_nan(data.values);
  const GapModel model(pod_of_snapshots(finite, times, most_gap_patterns), times);

  const TileBuffer tile(width);
  std::vector<double> series(data.count);
  data.cells.comm().agree([&] {
    for (Index number = 0; number < data.cells.tiles(); ++number) {
      std::copy_n(values.tile(number), width * tile_rows, tile.data());
      for (Index row = 0; row < tile_rows; ++row) {
        for (Index first = 0; first < width; first += data.count) {
          for (Index t = 0; t < data.count; ++t) series[t] = tile[first + t][row];
          if (std::ranges::none_of(series, [](double x) { return std::isnan(x); })) continue;
          model.fill(series);
          for (Index t = 0; t < data.count; ++t) tile[first + t][row] = series[t];
        }
      }
      values.store_tile(number, tile.data());
    }
  });
}

}  // namespace sonde
