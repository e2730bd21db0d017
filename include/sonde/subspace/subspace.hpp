#pragma once
#include <sonde/parallel/monitor.hpp>
#include <sonde/space/space.hpp>

namespace sonde {

/// A subspace V_d, by an orthonormal basis.
class Subspace {
 public:
  virtual ~Subspace() = default;

  [[nodiscard]] virtual Index dimension() const = 0;
  /// Not collective. out_j = reading `reading` of basis function j at the tile's rows.
  virtual void evaluate(const Tile& tile, Index reading, double* out) const = 0;
  /// The tile's Block::basis if it has one; otherwise `scratch`, after evaluating into it.
  [[nodiscard]] const double* values(const Tile& tile, Index reading, double* scratch) const;

  /// Whether evaluating costs much more than reading stored values.
  [[nodiscard]] virtual bool costly() const { return false; }
  /// A bound on the error in a computed row of basis values, relative to sqrt(k(x,x)).
  [[nodiscard]] virtual double rounding() const;
  /// A bound on the distance of the basis's Gram matrix from the identity.
  [[nodiscard]] virtual double defect() const { return rounding(); }
  /// The weights of the rule `variance`, one a basis function; empty if there are none.
  [[nodiscard]] virtual std::vector<double> variances() const { return {}; }
};

/// (n m) x d, with rows as in kernel_matrix.
[[nodiscard]] Matrix basis_matrix(const Subspace& subspace, const Candidates& points,
                                  Index readings = 1);

/// Collective. Stores the basis values as the dictionary's Block::basis.
void tabulate(const Subspace& subspace, Dictionary& dictionary, Index readings = 1,
              Monitor& monitor = Monitor::silent());

/// The subspace whose values the candidates already carry as Block::basis.
[[nodiscard]] std::shared_ptr<const Subspace> tabulated_subspace(Index dimension,
                                                                 std::vector<double> variances = {},
                                                                 double defect = 0);

/// Makes the subspace that `subspace.kind` names, in a space without noise. It may attach blocks
/// to the dictionary.
using SubspaceMaker = std::shared_ptr<const Subspace> (*)(
    Settings& job, Dictionary& dictionary, const std::shared_ptr<const Space>& space);

}  // namespace sonde
