#pragma once
#include <cmath>
#include <sonde/select/constraints.hpp>

#include "select/exchange/goal.hpp"

/// The score of putting a candidate y in the place of a design's point. With u the part of the
/// design's gains that the point alone provides, and z its scaled cardinal function, leaving it out
/// gives G - u u', p + z^2 and R + z u. See docs/method.md.
namespace sonde {

/// One tile's columns.
struct SwapColumns {
  const double* s;  ///< R'MR
  const double* p;
  const double* z;
  const double* c;        ///< R'Mu
  const double* floor;    ///< p + z^2 must pass it.
  const double* blocked;  ///< Positive where the candidate may not stand.
  const double* cost;
};

/// out = the scores, which are 1 for a swap that changes nothing, and 0 where it is not allowed.
/// `m` is u'Mu.
void swap_scores(const Metric& metric, const SwapColumns& columns, double m, double affordable,
                 double* out);

/// What a tile's scores start from, for all candidates and any design.
class SwapBase {
 public:
  SwapBase(const Space& space, const Constraints& constraints)
      : space_(&space), priced_(std::isfinite(constraints.budget)) {}
  /// One column each.
  void fill(const Tile& tile, double* diagonal, double* floor, double* blocked, double* cost) const;

 private:
  const Space* space_;
  bool priced_;
};

/// Computes s, p, z and c afresh, for one design.
class SwapTerms {
 public:
  /// The arguments must outlive it.
  SwapTerms(const Factorisation& factors, const Metric& metric);

  /// From the tile's basis values, and its kernel at the design's points.
  void assess(const double* basis, const double* kernel, const double* diagonal, double* s,
              double* p);
  /// z and c of the tile last assessed: one column for each point from `first` on. Call
  /// self_terms() once before.
  void per_point(Index first, double* z, double* c) const;
  /// u'Mu, for each point.
  [[nodiscard]] std::vector<double> self_terms();

 private:
  const Factorisation* factors_;
  const Metric* metric_;
  Matrix to_newton_;
  Matrix to_residual_;
  Matrix to_z_;
  Matrix to_c_;
  TileBuffer newton_;
  TileBuffer residual_;
  TileBuffer measured_;
};

}  // namespace sonde
