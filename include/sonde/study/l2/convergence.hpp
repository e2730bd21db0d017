#pragma once
#include <sonde/select/l2/select.hpp>

namespace sonde::l2 {

/// Not collective. A function's values, as points x 1.
using PointFunction = std::function<Matrix(const Points& points)>;

/// The condition number of a method's designs, and the error of their fits, against their size.
class ConvergenceTrials {
 public:
  /// Collective. `sizes` ascend. With no `function` there are no errors. `model` must outlive it.
  ConvergenceTrials(const Model& model, std::vector<Index> sizes, PointFunction function);

  /// Collective. Row n - 1 of `out` gets the condition number at n points, and then the L2 error.
  /// Both are infinite for a rank-deficient design.
  void run(const Method& method, Request request, Matrix& out) const;

 private:
  void record(const Design& design, const Matrix& values, Matrix& out, Index row) const;
  void record_prefix_conditions(const Design& design, Matrix& out) const;

  const Model* model_;
  std::vector<Index> sizes_;
  PointFunction function_;
  /// Errors are measured on a separate, much larger sample.
  Matrix test_rows_;
  std::vector<double> test_values_;
};

}  // namespace sonde::l2
