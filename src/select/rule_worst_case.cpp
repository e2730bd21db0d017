#include <sonde/linalg/least_eigen.hpp>
#include <sonde/select/select.hpp>

#include "select/directions.hpp"

namespace sonde {
namespace {

class WorstCase final : public Rule {
 public:
  explicit WorstCase(Index dimension) : seen_(dimension), coverage_(dimension) {}

  [[nodiscard]] std::unique_ptr<Rule> clone() const override {
    return std::make_unique<WorstCase>(*this);
  }
  [[nodiscard]] std::vector<double> weights() const override { return unit_vector(0); }

  [[nodiscard]] Update after(const Reading& reading) override {
    std::vector<double> w = weakest(reading);
    const double gamma = dot(w, reading.gain);
    return {
        .direction = std::move(w), .keeps = false, .vv = gamma * gamma, .va = -2 * gamma, .aa = 1};
  }

 private:
  [[nodiscard]] std::vector<double> unit_vector(Index j) const {
    std::vector<double> unit(coverage_.size());
    unit[j] = 1;
    return unit;
  }

  /// While G is singular, the null vector nearest to a basis function.
  [[nodiscard]] std::vector<double> weakest(const Reading& reading) {
    if (!seen_.complete()) {
      const std::vector<double> added = seen_.add(reading.gain);
      for (std::size_t j = 0; j < added.size(); ++j) coverage_[j] += added[j] * added[j];
    }
    if (seen_.complete()) return least_eigenpair(reading.gramian).vector;
    const double least = std::ranges::min(coverage_);
    const auto first = std::ranges::find_if(coverage_, [&](double c) { return c < least + 1e-9; });
    return seen_.beyond(unit_vector(first - coverage_.begin()));
  }

  Directions seen_;
  /// The share of each basis function that the picks see.
  std::vector<double> coverage_;
};

const Registered<MethodMaker> worst_case_entry("worst-case", greedy_method<worst_case_rule>);

}  // namespace

std::unique_ptr<Rule> worst_case_rule(const Subspace& subspace) {
  return std::make_unique<WorstCase>(subspace.dimension());
}

}  // namespace sonde
