#include <petsctao.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>

#include "select/l2/search.hpp"

namespace sonde::l2 {
namespace {

/// A point's rows grow or shrink by at most e to this power, so that every point keeps a say.
constexpr double weight_latitude = 3;

/// A smooth stand-in for log cond(A'A): (log tr G^p + log tr G^-p) / p.
///
/// The variables are a log weight for each point, and for each point that moves an angle on each
/// axis: t = middle - radius cos(angle) needs no bounds, and the basis varies evenly in it.
/// A moving point's row keeps its length, which decouples its place from its weight.
class SoftCondition {
 public:
  SoftCondition(const Model& model, const Design& design, Index first_free)
      : model_(&model), start_(design), first_free_(first_free), best_(design) {
    const System system = system_of(model, design);
    offsets_ = system.offsets;
    rows_ = system.block({0, design.size()});
    variables_.resize(design.size());
    if (first_free_ == design.size()) return;
    lengths_ = row_lengths(rows_);
    coordinates_ = design.points.matrix(Block::coordinates);
    const MultiIndex top = highest(model.indices);
    for (Index k = 0; k < coordinates_.cols(); ++k) add_axis(k, top[k]);
  }

  [[nodiscard]] std::vector<double>& variables() { return variables_; }
  [[nodiscard]] const Design& best() const { return best_; }
  [[nodiscard]] double best_condition() const { return best_condition_; }
  void set_power(double power) { power_ = power; }

  double evaluate(std::span<const double> z, std::span<double> gradient) {
    const Index n = start_.size();
    std::ranges::fill(gradient, 0);
    const Points points = charts_.empty() ? start_.points : move_to(z);
    std::vector<double> factors(rows_.rows());
    const std::vector<double> norms = charts_.empty() ? factors : row_lengths(rows_);
    for (Index i = 0; i < n; ++i) {
      const double factor = std::exp(weight_latitude * std::tanh(z[i] / weight_latitude));
      std::fill(&factors[offsets_[i]], factors.data() + offsets_[i + 1],
                charts_.empty() ? factor : factor * lengths_[i] / norms[i]);
    }
    const Matrix weighted = scaled_rows(rows_, factors);
    if (!std::isfinite(dot(weighted.values(), weighted.values()))) return 1e10;

    Spectrum spectrum = eigen_decomposition(gram_matrix(weighted));
    keep_if_best(spectrum.values, points, factors);
    Matrix pulls;
    const double value = soften(weighted, spectrum, pulls);
    const std::vector<double> along = row_dots(pulls, weighted);
    for (Index i = 0; i < n; ++i) {
      for (Index r = offsets_[i]; r < offsets_[i + 1]; ++r) gradient[i] += along[r];
      gradient[i] /= std::pow(std::cosh(z[i] / weight_latitude), 2);
    }
    for (Index k = 0; k < std::ssize(charts_); ++k) {
      const Matrix slopes = readings_at(points, k + 1);
      const std::vector<double> pulled = row_dots(pulls, slopes);
      const std::vector<double> growth = row_dots(rows_, slopes);
      for (Index i = first_free_; i < n; ++i) {
        const Chart& chart = charts_[k];
        const double by_t =
            (factors[i] * pulled[i]) - (along[i] * growth[i] / (norms[i] * norms[i]));
        gradient[slot(k, i)] =
            by_t * chart.radius * std::sin(z[slot(k, i)] / chart.rate) / chart.rate;
      }
    }
    return value;
  }

 private:
  struct Chart {
    double middle;
    double radius;
    double rate;  ///< Of a variable against its angle, so that a unit step turns rows alike.
  };

  static std::vector<double> row_dots(const Matrix& a, const Matrix& b) {
    std::vector<double> dots(a.rows());
    for (Index j = 0; j < a.cols(); ++j) {
      for (Index i = 0; i < a.rows(); ++i) dots[i] += a(i, j) * b(i, j);
    }
    return dots;
  }
  static std::vector<double> row_lengths(const Matrix& a) {
    std::vector<double> lengths = row_dots(a, a);
    for (double& length : lengths) length = std::sqrt(length);
    return lengths;
  }
  static Matrix scaled_rows(Matrix a, std::span<const double> factors) {
    for (Index j = 0; j < a.cols(); ++j) {
      for (Index i = 0; i < a.rows(); ++i) a(i, j) *= factors[i];
    }
    return a;
  }

  [[nodiscard]] Index slot(Index axis, Index point) const {
    return start_.size() + (axis * (start_.size() - first_free_)) + point - first_free_;
  }
  [[nodiscard]] Matrix readings_at(const Points& points, Index reading) const {
    Matrix values(points.rows(), model_->dimension());
    const TileBuffer buffer(values.cols());
    for (Index t = 0; t < points.tiles(); ++t) {
      model_->basis->evaluate(points.tile(t), reading, buffer.data());
      for (Index j = 0; j < values.cols(); ++j) {
        std::copy_n(buffer[j], points.tile(t).rows(), &values(t * tile_rows, j));
      }
    }
    return values;
  }

  void add_axis(Index k, int degree) {
    const AxisMeasure& law = model_->axes[k].measure;
    const Interval reach = law.reach(degree);
    Chart chart{(reach.low + reach.high) / 2, (reach.high - reach.low) / 2, 0};
    const std::vector<double> norms = row_lengths(readings_at(start_.points, 0));
    const std::vector<double> speeds = row_lengths(readings_at(start_.points, k + 1));
    std::vector<double> angles;
    for (Index i = first_free_; i < start_.size(); ++i) {
      const double cosine = (chart.middle - law.to_standard(coordinates_(i, k))) / chart.radius;
      angles.push_back(std::acos(std::clamp(cosine, -1.0, 1.0)));
      chart.rate += std::pow(chart.radius * std::sin(angles.back()) * speeds[i] / norms[i], 2);
    }
    chart.rate = std::max(std::sqrt(chart.rate / static_cast<double>(angles.size())), 0.1);
    for (const double angle : angles) variables_.push_back(angle * chart.rate);
    charts_.push_back(chart);
  }

  Points move_to(std::span<const double> z) {
    for (Index k = 0; k < coordinates_.cols(); ++k) {
      const auto [middle, radius, rate] = charts_[k];
      for (Index i = first_free_; i < start_.size(); ++i) {
        const double t = middle - (radius * std::cos(z[slot(k, i)] / rate));
        coordinates_(i, k) = model_->axes[k].measure.from_standard(t);
      }
    }
    Points points = start_.points;
    points.attach(Block::coordinates, coordinates_);
    rows_ = readings_at(points, 0);
    return points;
  }

  void keep_if_best(std::span<const double> values, const Points& points,
                    std::span<const double> factors) {
    const double condition = std::sqrt(values.back() / values.front());
    if (!(condition < best_condition_)) return;
    best_condition_ = condition;
    best_.points = points;
    for (Index i = 0; i < start_.size(); ++i) {
      const double base = charts_.empty() ? start_.weights[i] : static_cast<double>(start_.size());
      best_.weights[i] = base * factors[offsets_[i]] * factors[offsets_[i]];
    }
  }

  /// The value, and in `pulls` its gradient in the weighted rows.
  double soften(const Matrix& weighted, Spectrum& spectrum, Matrix& pulls) const {
    std::vector<double>& values = spectrum.values;
    const double top = values.back();
    for (double& value : values) value = std::max(value, 1e-14 * top);
    const double bottom = values.front();
    double high = 0;
    double low = 0;
    for (const double value : values) {
      high += std::pow(value / top, power_);
      low += std::pow(bottom / value, power_);
    }
    Matrix turned = product(weighted, spectrum.vectors);
    for (Index j = 0; j < turned.cols(); ++j) {
      const double share =
          (std::pow(values[j] / top, power_) / high) - (std::pow(bottom / values[j], power_) / low);
      scale(turned.col(j), 2 * share / values[j]);
    }
    pulls = product(turned, spectrum.vectors, Op::plain, Op::transposed);
    return std::log(top / bottom) + (std::log(high * low) / power_);
  }

  const Model* model_;
  Design start_;
  Index first_free_;
  std::vector<Index> offsets_;
  /// Weighted as at the start if no point moves; otherwise the plain basis values.
  Matrix rows_;
  std::vector<double> lengths_;
  Matrix coordinates_;
  std::vector<Chart> charts_;
  std::vector<double> variables_;
  double power_ = 1;
  Design best_;
  double best_condition_ = std::numeric_limits<double>::infinity();
};

/// One run of TAO's limited-memory quasi-Newton method.
class Descent {
 public:
  Descent(SoftCondition& objective, double enough) : objective_(&objective), enough_(enough) {}

  void run(Index evaluations) {
    std::vector<double>& z = objective_->variables();
    Owned<Vec, VecDestroy> solution;
    Owned<Tao, TaoDestroy> tao;
    check_petsc(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, static_cast<PetscInt>(z.size()), z.data(),
                                      solution.out()));
    check_petsc(TaoCreate(PETSC_COMM_SELF, tao.out()));
    check_petsc(TaoSetType(tao, TAOLMVM));
    check_petsc(TaoSetSolution(tao, solution));
    check_petsc(TaoSetObjectiveAndGradient(tao, nullptr, evaluate, this));
    check_petsc(TaoSetConvergenceTest(tao, judge, this));
    left_ = evaluations;
    check_petsc(TaoSetFromOptions(tao));
    check_petsc(TaoSolve(tao));
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static PetscErrorCode evaluate(Tao /*tao*/, Vec at, PetscReal* value, Vec gradient, void* data) {
    auto& self = *static_cast<Descent*>(data);
    const std::size_t size = self.objective_->variables().size();
    const PetscScalar* z = nullptr;
    PetscScalar* slope = nullptr;
    PetscCall(VecGetArrayRead(at, &z));
    PetscCall(VecGetArray(gradient, &slope));
    try {
      *value = self.objective_->evaluate({z, size}, {slope, size});
    } catch (...) {
      // An exception must not pass through PETSc's frames.
      self.failure_ = std::current_exception();
      *value = 0;
    }
    --self.left_;
    PetscCall(VecRestoreArray(gradient, &slope));
    return VecRestoreArrayRead(at, &z);
  }

  static PetscErrorCode judge(Tao tao, void* data) {
    const auto& self = *static_cast<Descent*>(data);
    PetscReal slope = 0;
    PetscCall(TaoGetSolutionStatus(tao, nullptr, nullptr, &slope, nullptr, nullptr, nullptr));
    const bool done = self.left_ <= 0 || slope < 1e-7 || self.failure_ ||
                      self.objective_->best_condition() <= self.enough_;
    return TaoSetConvergedReason(tao, done ? TAO_CONVERGED_USER : TAO_CONTINUE_ITERATING);
  }

  SoftCondition* objective_;
  double enough_;
  Index left_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

Design polish(const Model& model, const Design& design, const PolishPlan& plan) {
  const LogEvent event("l2 polish");
  const bool moves = !model.candidates && model.point_values();
  SoftCondition objective(model, design, moves ? plan.first_free : design.size());
  Descent descent(objective, plan.enough);
  // Low powers see the whole spectrum, and find the better valleys; high ones see the target.
  for (const auto& [power, share] : {std::pair{1.0, 0.4}, {4.0, 0.35}, {20.0, 0.25}}) {
    objective.set_power(power);
    descent.run(std::llround(share * static_cast<double>(plan.evaluations)));
  }
  return objective.best();
}

}  // namespace sonde::l2
