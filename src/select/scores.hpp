#pragma once
#include <sonde/select/rule.hpp>

namespace sonde {

/// One tile's s and p, for candidates of m readings: m^2 columns each, of which a * m + b is kept
/// for b <= a. `floor` has m columns.
struct Scores {
  double* s;
  double* p;
  Index readings;

  /// From one tile of 2 m^2 columns.
  Scores(double* tile, Index m) : s(tile), p(column(tile, m * m)), readings(m) {}

  /// s = the weighted products of `values`, where reading a starts at `values[a]`.
  void start_s(std::span<const double* const> values, Index width,
               std::span<const double> weights) const;
  /// One step. The v and a of successive readings lie `stride` columns apart.
  void update(const Update& step, const double* v, const double* a, Index stride,
              const double* floor) const;
  /// Rules out for good the rows where `values` lie below `least` or above `most`.
  void keep_within(const double* values, double least, double most) const;
  /// The row has been picked.
  void spend(Index row) const;

  /// False if no gain can be as large as `gain`; that is quicker to see than the gains.
  [[nodiscard]] bool may_reach(double gain, const double* cost) const;
  /// The trace of p^+ s, over `cost` unless that is null; -1 for a row that cannot be picked.
  /// Single readings need no `floor`. Returns the largest.
  double gains(const double* floor, const double* cost, double* out) const;
};

}  // namespace sonde
