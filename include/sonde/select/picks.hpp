#pragma once
#include <sonde/select/rule.hpp>
#include <sonde/subspace/problem.hpp>

namespace sonde {

/// A reading whose p has fallen to this share of k(y,y) tells nothing beyond rounding.
inline constexpr double power_floor = 1e-10;

/// The points picked so far, with what Residuals needs to follow them. Every rank holds the same.
class Picks {
 public:
  /// One for each reading of each point.
  struct Step {
    double inverse_pivot;  ///< 1 / sqrt(p); 0 if the reading tells nothing new.
    Update update;
    std::vector<double> couplings;  ///< g_i . direction for the earlier steps i.
  };

  Picks(const Problem& problem, std::unique_ptr<Rule> rule);

  /// Appends points, which may repeat earlier ones or lie off the dictionary.
  /// Collective if the space solves for its columns.
  void add(const Points& points);
  /// Forgets all but the first `count` points.
  void truncate(Index count);

  [[nodiscard]] Index size() const { return points_.rows(); }
  [[nodiscard]] const Points& points() const { return points_; }
  [[nodiscard]] const Space& space() const { return *space_; }
  [[nodiscard]] const Subspace& subspace() const { return *subspace_; }
  [[nodiscard]] const Rule& rule() const { return *rule_; }
  [[nodiscard]] const KernelColumns& columns() const { return *columns_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  /// Its leading block is the Cholesky factor of the picks' kernel matrix.
  [[nodiscard]] const Matrix& cholesky() const { return cholesky_; }
  /// Column j is g of step j.
  [[nodiscard]] const Matrix& gains() const { return gains_; }
  [[nodiscard]] const Matrix& gramian() const { return gramian_; }
  /// Whether the rule has restarted s, as logdet does once the picks span the subspace.
  [[nodiscard]] bool restarted() const { return restarted_; }
  /// Whether G gives at most `mu`. It steers the selection, and certifies nothing.
  [[nodiscard]] bool reaches(double mu) const;

  /// Makes truncate() to the present size or above cheap.
  void settle();

 private:
  void add_step(std::span<double> kernel, std::span<const double> basis);
  [[nodiscard]] Update apply_rule(Index step);

  struct Settled {
    Index steps = 0;
    std::unique_ptr<Rule> rule;
    Matrix gramian;
    bool restarted = false;
  };

  std::shared_ptr<const Space> space_;
  std::shared_ptr<const Subspace> subspace_;
  std::unique_ptr<Rule> rule_;
  Settled empty_;
  Settled settled_;
  Points points_;
  std::unique_ptr<KernelColumns> columns_;
  std::vector<Step> steps_;
  Matrix cholesky_;
  Matrix bases_;
  Matrix gains_;
  Matrix gramian_;
  bool restarted_ = false;
  TileBuffer scratch_;
};

}  // namespace sonde
