#include <algorithm>
#include <cmath>
#include <sonde/estimate/l2/least_squares.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/limits.hpp>
#include <sonde/study/l2/convergence.hpp>

namespace sonde::l2 {

ConvergenceTrials::ConvergenceTrials(const Model& model, std::vector<Index> sizes,
                                     PointFunction function)
    : model_(&model), sizes_(std::move(sizes)), function_(std::move(function)) {
  if (!function_) return;
  const Index count = 8192 + (30 * model.local_dimension());
  require_memory("the sample on which errors are measured",
                 8.0 * static_cast<double>(count * model.dimension()), memory_per_rank(model.comm));
  // Any function of the whole space may be in the error.
  Model whole = model;
  whole.parts.clear();
  whole.sparsity = 0;
  const Design test = christoffel_sampler(whole, 0.25)->draw(Random(0).stream(1008), {0, count});
  test_rows_ = system_of(model, test).block({0, count});
  const Matrix values = function_(test.points);
  for (Index i = 0; i < count; ++i) {
    test_values_.push_back(std::sqrt(test.weights[i] / static_cast<double>(count)) * values(i, 0));
  }
}

void ConvergenceTrials::record(const Design& design, const Matrix& values, Matrix& out,
                               Index row) const {
  if (!function_ || !model_->linear()) out(row, 0) = certify(*model_, design).condition();
  if (!function_) return;
  const Fit fit = fit_fields(*model_, design, values, {.leave_one_out = false});
  if (model_->parts.empty()) out(row, 0) = fit.stability.front().condition();
  std::vector<double> error = product(test_rows_, fit.coefficients.col(0));
  add_scaled(error, -1, test_values_);
  out(row, 1) = fit.stability.front().alpha > 0 ? std::sqrt(dot(error, error)) : HUGE_VAL;
}

void ConvergenceTrials::record_prefix_conditions(const Design& design, Matrix& out) const {
  const System system = system_of(*model_, design);
  Matrix gramian(system.cols, system.cols);
  Index done = 0;
  for (const Index size : sizes_) {
    while (done < size) {
      const Index next = std::min(size, done + (8 * tile_rows));
      const Matrix rows = system.block({std::exchange(done, next), next});
      add_product(gramian, 1, rows, rows, Op::transposed);
    }
    out(size - 1, 0) = HUGE_VAL;
    if (system.offsets[size] < system.cols) continue;
    const std::vector<double> values = eigenvalues(gramian);
    const bool unresolved = model_->comm.any(values.front() < 1e-10 * values.back());
    out(size - 1, 0) = unresolved ? certify(*model_, design.first(size)).condition()
                                  : std::sqrt(values.back() / values.front());
  }
}

void ConvergenceTrials::run(const Method& method, Request request, Matrix& out) const {
  Design whole;
  Matrix values;
  if (method.independent) {
    whole = method.sampler->draw(request.random, {0, sizes_.back()});
    if (!function_ && model_->linear()) {
      record_prefix_conditions(whole, out);
      return;
    }
    if (function_) values = function_(whole.points);
  }
  for (const Index size : sizes_) {
    if (size < least_points(*model_, request)) {
      for (Index array = 0; array < out.cols(); ++array) out(size - 1, array) = HUGE_VAL;
      continue;
    }
    if (size < method.fewest_points) continue;
    request.points = size;
    const Design design = method.independent ? whole.first(size) : method.select(request).design;
    if (function_ && !method.independent) values = function_(design.points);
    record(design, function_ ? values.block(0, 0, design.size(), 1) : values, out, size - 1);
  }
}

}  // namespace sonde::l2
