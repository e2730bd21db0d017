#include <algorithm>
#include <array>
#include <sonde/estimate/evaluate.hpp>

namespace sonde {
namespace {

bool any_nonzero(const Matrix& matrix) {
  return std::ranges::any_of(matrix.values(), [](double value) { return value != 0; });
}

class FieldEvaluator {
 public:
  FieldEvaluator(FieldModel model, const Fit& fit, Index reading)
      : model_(std::move(model)),
        reading_(reading),
        centres_(any_nonzero(fit.weights) ? fit.weights.rows() : 0),
        modes_(centres_ == 0 || any_nonzero(fit.coefficients) ? fit.coefficients.rows() : 0),
        stacked_(centres_ + modes_, fit.fields()),
        kernel_(centres_),
        basis_(modes_) {
    for (Index field = 0; field < fit.fields(); ++field) {
      double* next = std::copy_n(fit.weights.col(field).data(), centres_, &stacked_(0, field));
      std::copy_n(fit.coefficients.col(field).data(), modes_, next);
    }
  }

  void fill(const Tile& tile, Range fields, double* out) const {
    std::array<TileView, 2> inputs{};
    std::size_t used = 0;
    if (centres_ > 0) {
      model_.columns->fill(tile, reading_, {0, centres_}, kernel_.data());
      inputs.at(used++) = {kernel_.data(), centres_};
    }
    if (modes_ > 0) {
      inputs.at(used++) = {model_.subspace->values(tile, reading_, basis_.data()), modes_};
    }
    const TileMap map(stacked_.col(fields.begin).data(), stacked_.rows(), fields.size());
    multiply(std::span(inputs).first(used), map, out, Into::replace);
  }

 private:
  FieldModel model_;
  Index reading_;
  /// Each is 0 where the estimator has no such part.
  Index centres_;
  Index modes_;
  Matrix stacked_;
  TileBuffer kernel_;
  TileBuffer basis_;
};

}  // namespace

TileFunction fitted_fields(const FieldModel& model, const Fit& fit, Index reading) {
  return [evaluator = std::make_shared<FieldEvaluator>(model, fit, reading)](
             const Tile& tile, Range fields, double* out) { evaluator->fill(tile, fields, out); };
}

Matrix evaluate(const TileFunction& function, const Candidates& places, Range items) {
  Matrix values(places.rows(), items.size());
  const TileBuffer buffer(items.size());
  for (Index number = 0; number < places.tiles(); ++number) {
    const Tile tile = places.tile(number);
    function(tile, items, buffer.data());
    for (Index j = 0; j < items.size(); ++j) {
      std::copy_n(buffer[j], tile.rows(), &values(tile.first_row(), j));
    }
  }
  return values;
}

}  // namespace sonde
