#include <petsctao.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>

#include "select/l2/search.hpp"

namespace sonde::l2 {
namespace {

/// A point's rows grow or shrink by at most e to this power, so that every point keeps a say.
constexpr double weight_latitude = 3;

/// Adds `sign` times `root`^(2^squarings), over its product with `gramian`, to `slope`. Returns
/// the logarithm of that product, tr(G root^(2^squarings)).
double add_power(Matrix root, int squarings, const Matrix& gramian, double sign, Matrix& slope) {
  double log_factor = 0;
  for (int k = 0; k < squarings; ++k) {
    const double norm = std::sqrt(dot(root.values(), root.values()));
    scale(root.values(), 1 / norm);
    root = gram_matrix(root);
    log_factor = 2 * (log_factor + std::log(norm));
  }
  const double trace = dot(root.values(), gramian.values());
  add_scaled(slope.values(), sign / trace, root.values());
  return log_factor + std::log(trace);
}

/// A smooth stand-in for log cond G: (log tr G^p) / p + (log tr G^-q) / q, with q = 2^sharpness - 1
/// and p = q + 2, or p = q = 1. Those powers take squarings alone, which cost far less than
/// eigenvectors. `slope` becomes the gradient.
double soft_log_condition(const Matrix& gramian, int sharpness, Matrix& slope) {
  const Index d = gramian.rows();
  slope = Matrix(d, d);
  Matrix lower = gramian;
  if (!cholesky(lower)) return HUGE_VAL;
  const double q = std::ldexp(1, sharpness) - 1;
  const Matrix inverse = gram_matrix(invert_lower(std::move(lower)));
  const double low = add_power(inverse, sharpness, gramian, -1, slope) / q;
  if (sharpness == 1) return low + add_power(Matrix::identity(d), 0, gramian, 1, slope);
  return low + (add_power(gramian, sharpness, gramian, 1, slope) / (q + 2));
}

/// The soft condition number of a design, as a function of its weights and places.
///
/// The variables are a log weight for each point, and for each point that moves an angle on each
/// axis: t = middle - radius cos(angle) needs no bounds, and the basis varies evenly in it.
/// A moving point's row keeps its length, which decouples its place from its weight.
class SoftCondition {
 public:
  SoftCondition(const Model& model, const Design& design, Index first_free)
      : model_(&model), start_(design), first_free_(first_free), now_(design), best_(design) {
    const System system = system_of(model, design);
    offsets_ = system.offsets;
    rows_ = system.block({0, design.size()});
    variables_.resize(design.size());
    if (first_free_ == design.size()) return;
    lengths_ = row_lengths(rows_);
    coordinates_ = design.points.matrix(Block::coordinates);
    const MultiIndex top = highest(model.indices);
    const std::vector<double> norms = row_lengths(readings_at(design.points, 0));
    for (Index k = 0; k < coordinates_.cols(); ++k) add_axis(k, top[k], norms);
  }

  [[nodiscard]] std::vector<double>& variables() { return variables_; }
  [[nodiscard]] const Design& best() const { return best_; }
  [[nodiscard]] double best_condition() const { return best_condition_; }
  void set_sharpness(int sharpness) { sharpness_ = sharpness; }

  double evaluate(std::span<const double> z, std::span<double> gradient) {
    const Index n = start_.size();
    const bool moves = !charts_.empty();
    std::ranges::fill(gradient, 0);
    if (moves) move_to(z);
    std::vector<double> factors(rows_.rows());
    const std::vector<double> norms = moves ? row_lengths(rows_) : factors;
    for (Index i = 0; i < n; ++i) {
      double factor = std::exp(weight_latitude * std::tanh(z[i] / weight_latitude));
      if (moves) factor *= lengths_[i] / norms[i];
      std::fill(&factors[offsets_[i]], factors.data() + offsets_[i + 1], factor);
      now_.weights[i] = (moves ? static_cast<double>(n) : start_.weights[i]) * factor * factor;
    }
    const Matrix weighted = scaled_rows(rows_, factors);
    gramian_ = gram_matrix(weighted);
    Matrix slope;
    const double value = soft_log_condition(gramian_, sharpness_, slope);
    if (!std::isfinite(value)) {
      gramian_ = Matrix();
      return 1e10;
    }

    Matrix pulls(weighted.rows(), weighted.cols());
    add_product(pulls, 2, weighted, slope);
    const std::vector<double> along = row_dots(pulls, weighted);
    for (Index i = 0; i < n; ++i) {
      for (Index r = offsets_[i]; r < offsets_[i + 1]; ++r) gradient[i] += along[r];
      gradient[i] /= std::pow(std::cosh(z[i] / weight_latitude), 2);
    }
    if (!moves) return value;
    std::vector<double> stretching(n);
    for (Index i = 0; i < n; ++i) stretching[i] = along[i] / (norms[i] * norms[i]);
    pulls = scaled_rows(std::move(pulls), factors);
    add_scaled(pulls.values(), -1, scaled_rows(rows_, stretching).values());
    add_angle_gradient(pulls, z, gradient);
    return value;
  }

  /// Keeps the design of the last evaluation if its true condition number is the least so far.
  void review() {
    if (gramian_.empty()) return;
    const std::vector<double> values = eigenvalues(gramian_);
    const double condition = std::sqrt(values.back() / values.front());
    if (!(condition < best_condition_)) return;
    best_condition_ = condition;
    best_ = now_;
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

  void add_axis(Index k, int degree, std::span<const double> norms) {
    const AxisMeasure& law = model_->axes[k].measure;
    const Interval reach = law.reach(degree);
    Chart chart{(reach.low + reach.high) / 2, (reach.high - reach.low) / 2, 0};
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

  void move_to(std::span<const double> z) {
    for (Index k = 0; k < coordinates_.cols(); ++k) {
      const auto [middle, radius, rate] = charts_[k];
      for (Index i = first_free_; i < start_.size(); ++i) {
        const double t = middle - (radius * std::cos(z[slot(k, i)] / rate));
        coordinates_(i, k) = model_->axes[k].measure.from_standard(t);
      }
    }
    now_.points.attach(Block::coordinates, coordinates_);
    rows_ = readings_at(now_.points, 0);
  }

  /// `pulls` is the gradient in the plain basis values.
  void add_angle_gradient(const Matrix& pulls, std::span<const double> z,
                          std::span<double> gradient) const {
    const Index d = pulls.cols();
    const TileBuffer own(d);
    const TileBuffer slopes(d);
    const TileBuffer sums(1);
    for (Index t = first_free_ / tile_rows; t < now_.points.tiles(); ++t) {
      const Tile tile = now_.points.tile(t);
      const Index first = tile.first_row();
      for (Index j = 0; j < d; ++j) std::copy_n(&pulls.col(j)[first], tile.rows(), own[j]);
      for (Index k = 0; k < std::ssize(charts_); ++k) {
        model_->basis->evaluate(tile, k + 1, slopes.data());
        row_products(own.data(), slopes.data(), d, sums.data());
        const Chart& chart = charts_[k];
        for (Index i = std::max(first, first_free_); i < first + tile.rows(); ++i) {
          gradient[slot(k, i)] =
              sums[0][i - first] * chart.radius * std::sin(z[slot(k, i)] / chart.rate) / chart.rate;
        }
      }
    }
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
  int sharpness_ = 1;
  Design now_;
  Matrix gramian_;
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
    objective_->review();
  }

 private:
  /// An exception must not pass through PETSc's frames.
  void guarded(const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  static PetscErrorCode evaluate(Tao /*tao*/, Vec at, PetscReal* value, Vec gradient, void* data) {
    auto& self = *static_cast<Descent*>(data);
    const std::size_t size = self.objective_->variables().size();
    const PetscScalar* z = nullptr;
    PetscScalar* slope = nullptr;
    PetscCall(VecGetArrayRead(at, &z));
    PetscCall(VecGetArray(gradient, &slope));
    *value = 0;
    self.guarded([&] { *value = self.objective_->evaluate({z, size}, {slope, size}); });
    --self.left_;
    PetscCall(VecRestoreArray(gradient, &slope));
    return VecRestoreArrayRead(at, &z);
  }

  static PetscErrorCode judge(Tao tao, void* data) {
    auto& self = *static_cast<Descent*>(data);
    PetscInt step = 0;
    PetscReal slope = 0;
    PetscCall(TaoGetSolutionStatus(tao, &step, nullptr, &slope, nullptr, nullptr, nullptr));
    if (step % 8 == 0) self.guarded([&] { self.objective_->review(); });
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
  const bool moves = points_move(model) && plan.first_free < design.size();
  SoftCondition objective(model, design, moves ? plan.first_free : design.size());
  Descent descent(objective, plan.enough);
  // Low powers see the whole spectrum, and find the better valleys; high ones see the target.
  using Stages = std::array<std::pair<int, double>, 3>;
  for (const auto& [sharpness, share] :
       moves ? Stages{{{1, 0.4}, {3, 0.35}, {5, 0.25}}} : Stages{{{2, 0.2}, {4, 0.4}, {7, 0.4}}}) {
    if (objective.best_condition() <= plan.enough) break;
    objective.set_sharpness(sharpness);
    descent.run(std::llround(share * static_cast<double>(plan.evaluations)));
  }
  return objective.best();
}

}  // namespace sonde::l2
