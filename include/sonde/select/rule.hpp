#pragma once
#include <memory>
#include <sonde/parallel/registry.hpp>
#include <sonde/subspace/subspace.hpp>

namespace sonde {

/// How one picked reading changes every candidate's s. With v the candidate's new Newton value and
/// a = R . direction, where R is its residual before the pick:
///
///     s = (keeps ? s : 0) + vv v^2 + va v a + aa a^2
struct Update {
  std::vector<double> direction;
  bool from_basis = false;  ///< a = b . direction.
  bool keeps = true;
  double vv = 0;
  double va = 0;
  double aa = 0;
  /// If not empty, s then starts again as |restart' R|^2.
  Matrix restart;
};

/// What a picked reading adds.
struct Reading {
  std::span<const double> basis;  ///< b there.
  std::span<const double> gain;   ///< g = R / sqrt(p); zeros if the reading tells nothing new.
  const Matrix& gramian;          ///< G, with g g' added.
};

/// A rule keeps one number s for each candidate; a greedy method picks the largest s / p.
/// See docs/method.md.
class Rule {
 public:
  virtual ~Rule() = default;
  [[nodiscard]] virtual std::unique_ptr<Rule> clone() const = 0;
  /// Before any pick, s is the sum of weights_j b_j^2. Empty means ones.
  [[nodiscard]] virtual std::vector<double> weights() const { return {}; }
  [[nodiscard]] virtual Update after(const Reading& reading) = 0;
};

/// s = |R|^2: each pick adds the most to the trace of G.
[[nodiscard]] std::unique_ptr<Rule> eta_rule(const Subspace& subspace);
/// s = R'WR, with W the subspace's variances: each pick removes the most expected error.
[[nodiscard]] std::unique_ptr<Rule> variance_rule(const Subspace& subspace);
/// s / p is q until the picks span the subspace, and r = R'G^-1 R / p from then on.
[[nodiscard]] std::unique_ptr<Rule> logdet_rule(const Subspace& subspace);
/// s = (R . w)^2, with w the weakest eigenvector of G.
[[nodiscard]] std::unique_ptr<Rule> worst_case_rule(const Subspace& subspace);

using RuleMaker = std::unique_ptr<Rule> (*)(const Subspace& subspace);

}  // namespace sonde
