// The rules whose s is a fixed weighted sum of squares of R.
#include <sonde/linalg/dense.hpp>
#include <sonde/select/select.hpp>

namespace sonde {
namespace {

class WeightedSquares final : public Rule {
 public:
  explicit WeightedSquares(std::vector<double> weights) : weights_(std::move(weights)) {}

  [[nodiscard]] std::unique_ptr<Rule> clone() const override {
    return std::make_unique<WeightedSquares>(*this);
  }
  [[nodiscard]] std::vector<double> weights() const override { return weights_; }
  [[nodiscard]] Update after(const Reading& reading) override {
    Update update{.direction = {reading.gain.begin(), reading.gain.end()}, .va = -2};
    for (std::size_t j = 0; j < weights_.size(); ++j) update.direction[j] *= weights_[j];
    update.vv = dot(update.direction, reading.gain);
    return update;
  }

 private:
  std::vector<double> weights_;
};

const Registered<MethodMaker> eta_entry("eta", greedy_method<eta_rule>);
const Registered<MethodMaker> variance_entry("variance", greedy_method<variance_rule>);

}  // namespace

std::unique_ptr<Rule> eta_rule(const Subspace& /*subspace*/) {
  return std::make_unique<WeightedSquares>(std::vector<double>());
}

std::unique_ptr<Rule> variance_rule(const Subspace& subspace) {
  if (subspace.variances().empty()) {
    throw InputError(
        "design.method: variance needs a subspace whose modes have variances, such as eigen or "
        "pod; eta weighs all modes alike");
  }
  return std::make_unique<WeightedSquares>(subspace.variances());
}

}  // namespace sonde
