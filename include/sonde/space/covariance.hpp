#pragma once
#include <sonde/space/space.hpp>

namespace sonde {

/// Multiplies a covariance by 1 - share + share * Matern_3/2(distance / length).
struct Taper {
  double share = 0;  ///< Below 1.
  double length = 1;
  /// So many leading features of each variable keep their whole reach.
  Index spared = 0;
};

/// The kernel f(x) . f(y), tapered, plus a nugget between a reading and itself. Block::kernel holds
/// the features f of one variable after another, and there is one positive nugget a variable.
/// A candidate's readings are the first `readings` variables. The kernel's columns also serve
/// the others.
[[nodiscard]] std::shared_ptr<const Space> covariance_space(const Dictionary& cells, Index readings,
                                                            std::vector<double> nuggets,
                                                            Taper taper = {});

/// Collective. The sum of weight * u^2 over the cells is the squared norm.
/// Throws InputError if a weight is not positive.
[[nodiscard]] std::shared_ptr<const Space> identity_space(const Dictionary& cells);

}  // namespace sonde
