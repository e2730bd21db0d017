#include <sonde/select/select.hpp>

#include "select/directions.hpp"

namespace sonde {
namespace {

class LogDet final : public Rule {
 public:
  explicit LogDet(Index dimension) : spanned_(dimension) {}

  [[nodiscard]] std::unique_ptr<Rule> clone() const override {
    return std::make_unique<LogDet>(*this);
  }

  [[nodiscard]] Update after(const Reading& reading) override {
    Update update = inverse_.empty() ? spanning(reading) : improving(reading);
    // s is a difference, so it starts afresh once G^-1 has shrunk by many digits.
    if (spanned_.complete() && (inverse_.empty() || inverse_trace() < 1e-5 * restart_trace_)) {
      update.restart = restart(reading.gramian);
    }
    return update;
  }

 private:
  [[nodiscard]] Update spanning(const Reading& reading) {
    return {.direction = spanned_.add(reading.basis), .from_basis = true, .aa = -1};
  }

  [[nodiscard]] Update improving(const Reading& reading) {
    std::vector<double> w = product(inverse_, reading.gain);
    const double gamma = dot(w, reading.gain);
    const double share = 1 / (1 + gamma);
    add_outer(inverse_, -share, w, w);
    return {.direction = std::move(w), .vv = gamma * share, .va = -2 * share, .aa = -share};
  }

  [[nodiscard]] Matrix restart(const Matrix& gramian) {
    Matrix factor = gramian;
    for (double jitter = 1e-15; !cholesky(factor); jitter *= 10) {
      if (jitter > 1) throw SolverError("the Gramian of the picks is not finite");
      factor = gramian;
      for (Index i = 0; i < factor.rows(); ++i) factor(i, i) += jitter;
    }
    factor = invert_lower(std::move(factor));
    inverse_ = gram_matrix(factor);
    restart_trace_ = inverse_trace();
    return factor.transposed();
  }

  [[nodiscard]] double inverse_trace() const {
    double trace = 0;
    for (Index i = 0; i < inverse_.rows(); ++i) trace += inverse_(i, i);
    return trace;
  }

  Directions spanned_;
  Matrix inverse_;
  double restart_trace_ = 0;
};

const Registered<MethodMaker> logdet_entry("logdet", greedy_method<logdet_rule>);

}  // namespace

std::unique_ptr<Rule> logdet_rule(const Subspace& subspace) {
  return std::make_unique<LogDet>(subspace.dimension());
}

}  // namespace sonde
