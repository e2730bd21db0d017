#pragma once
#include <limits>
#include <sonde/dictionary/columns.hpp>
#include <sonde/dictionary/dictionary.hpp>

namespace sonde {

/// Snapshots by their numbers, ascending.
using Times = std::vector<Index>;

struct SnapshotVariable {
  std::string name;
  /// Its units and the like, which results copy.
  std::map<std::string, std::string> attributes;
  /// Errors count as multiples of this.
  double scale = 1;
  /// The variance of the noise in a reading of it.
  double noise = 0;
};

/// Past states of one or more variables on the cells of a dictionary. Copies share their values.
struct Snapshots {
  Dictionary cells;
  /// Column v * count + t is variable v in snapshot t.
  Columns values;
  /// The square root of each cell's weight in errors and in the POD; 0 for a cell with gaps.
  Columns root_weights;
  Index count = 0;
  /// A sensor reads the first `observed` of them.
  std::vector<SnapshotVariable> variables;
  Index observed = 1;

  [[nodiscard]] Index variable_count() const { return std::ssize(variables); }
  /// `columns` of one variable, scaled so that their plain sums of squares are errors.
  [[nodiscard]] Columns weighted(Columns columns, Index variable) const {
    return scaled_rows(std::move(columns), root_weights, 1 / variables[variable].scale);
  }
};

inline constexpr double no_half_life = std::numeric_limits<double>::infinity();

/// One column. A snapshot's weight in it halves for every `half_life` snapshots that follow it.
[[nodiscard]] Columns snapshot_mean(const Snapshots& data, Index variable, const Times& times,
                                    double half_life = no_half_life);
/// The snapshots less the one column of `mean`, times `factor`.
[[nodiscard]] Columns departures(const Snapshots& data, Index variable, const Times& times,
                                 Columns mean, double factor = 1);
/// The snapshots less their mean, scaled so that products of rows are covariances.
[[nodiscard]] Columns anomalies(const Snapshots& data, Index variable, const Times& times);

/// Collective. The weighted mean of each column over the cells.
[[nodiscard]] std::vector<double> means_over_cells(const Snapshots& data, const Columns& values);
/// Collective. One stored column for each variable.
[[nodiscard]] Columns cell_variances(const Snapshots& data, const Times& times);
/// Collective. Each variable's variance, averaged over the cells.
[[nodiscard]] std::vector<double> mean_variances(const Snapshots& data, const Times& times);

/// Collective. The ascending indices of about `count` cells. Those with greater `variances` are
/// drawn more often, and enough are allowed ones.
[[nodiscard]] std::vector<Index> draw_cells(const Snapshots& data, const Columns& variances,
                                            Index count, Random random);
/// Collective. Every rank gets the same copy, on MPI_COMM_SELF, of such cells and those with the
/// indices `required`. Their weights make their errors stand for those of all cells.
[[nodiscard]] Snapshots sample_cells(const Snapshots& data, const Columns& variances, Index count,
                                     std::span<const Index> required, Random random);

}  // namespace sonde
