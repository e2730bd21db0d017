#include <algorithm>
#include <cmath>
#include <map>
#include <sonde/estimate/l2/least_squares.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/limits.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/subspace/l2/domain_basis.hpp>

namespace sonde::l2 {
namespace {

/// Below this condition number each round of refinement gains at least six digits.
constexpr double cholesky_condition = 1e4;

Fit blank_fit(Index dimension, Index fields) {
  return {Matrix(dimension, fields),
          std::vector(fields, std::numeric_limits<double>::infinity()),
          std::vector(fields, std::numeric_limits<double>::infinity()),
          std::vector<Stability>(fields),
          std::vector<Index>(fields),
          std::vector<std::vector<Index>>(fields)};
}

void copy_field(const Fit& from, Index source, Fit& to, Index target) {
  std::ranges::copy(from.coefficients.col(source), to.coefficients.col(target).begin());
  to.misfit[target] = from.misfit[source];
  to.leave_one_out[target] = from.leave_one_out[source];
  to.stability[target] = from.stability[source];
  to.part[target] = from.part[source];
  to.support[target] = from.support[source];
}

/// c += alpha op(a) b. For one field, a general product would spend its time copying `a`.
void add_field_product(Matrix& c, double alpha, const Matrix& a, const Matrix& b, Op op) {
  if (b.cols() == 1) {
    add_scaled(c.values(), alpha, product(a, b.values(), op));
  } else {
    add_product(c, alpha, a, b, op);
  }
}

Matrix residual_block(const System& system, Range points, const Matrix& block, const Matrix& sides,
                      const Matrix& solution) {
  Matrix residual = sides.block(system.offsets[points.begin], 0, block.rows(), sides.cols());
  add_field_product(residual, -1, block, solution, Op::plain);
  return residual;
}

Matrix refined_solution(const System& system, const Matrix& lower, const Matrix& sides,
                        double condition) {
  Matrix solution(system.cols, sides.cols());
  for (int round = 0; round < (condition < 100 ? 2 : 3); ++round) {
    Matrix step(system.cols, sides.cols());
    system.for_each_block([&](Range points, const Matrix& block) {
      add_field_product(step, 1, block, residual_block(system, points, block, sides, solution),
                        Op::transposed);
    });
    system.comm.reduce(step.values(), MPI_SUM);
    solve_lower(lower, step);
    solve_lower(lower, step, Op::transposed);
    add_scaled(solution.values(), 1, step.values());
  }
  return solution;
}

/// Replaces rows of A by those of Q = A `upper`, and returns their squared lengths.
std::vector<double> orthonormalise_rows(Matrix& block, const Matrix& upper) {
  const Index d = block.cols();
  std::vector<double> leverage(tiles_for(block.rows()) * tile_rows);
  const TileBuffer plain(d);
  const TileBuffer turned(d);
  for (Index first = 0; first < block.rows(); first += tile_rows) {
    const Index count = std::min(tile_rows, block.rows() - first);
    for (Index j = 0; j < d; ++j) std::copy_n(&block(first, j), count, plain[j]);
    multiply_upper(plain.data(), upper, turned.data());
    row_products(turned.data(), turned.data(), d, &leverage[first]);
    for (Index j = 0; j < d; ++j) std::copy_n(turned[j], count, &block(first, j));
  }
  return leverage;
}

/// Turns the residuals of `points` into those that they would have if each were left out.
/// `inverse` is that of the Gramian's upper Cholesky factor.
void leave_each_out(const System& system, Range points, const Matrix& inverse, Matrix& block,
                    Matrix& residual) {
  const Index d = block.cols();
  const std::vector<double> leverage = orthonormalise_rows(block, inverse);
  for (Index point = points.begin; point < points.end; ++point) {
    const Index first = system.offsets[point] - system.offsets[points.begin];
    const Index m = system.offsets[point + 1] - system.offsets[point];
    Matrix rest = m == 1 ? Matrix(1, 1, leverage[first])
                         : gram_matrix(block.block(first, 0, m, d), Op::transposed);
    scale(rest.values(), -1);
    for (Index a = 0; a < m; ++a) rest(a, a) += 1;
    bool spare = cholesky(rest);
    for (Index a = 0; a < m; ++a) spare = spare && rest(a, a) > 1e-5;
    Matrix own = residual.block(first, 0, m, residual.cols());
    if (spare) {
      solve_lower(rest, own);
      solve_lower(rest, own, Op::transposed);
    } else {
      std::ranges::fill(own.values(), std::numeric_limits<double>::infinity());
    }
    for (Index f = 0; f < own.cols(); ++f) std::ranges::copy(own.col(f), &residual(first, f));
  }
}

/// Fills in the misfit, and the leave-one-out error if `lower` is not empty.
void measure_errors(const System& system, const Matrix& lower, const Matrix& sides, Fit& fit) {
  const LogEvent event("l2 residuals");
  const auto add_squares = [](const Matrix& residual, std::vector<double>& sums) {
    for (Index f = 0; f < residual.cols(); ++f) sums[f] += dot(residual.col(f), residual.col(f));
  };
  std::ranges::fill(fit.misfit, 0);
  std::ranges::fill(fit.leave_one_out, lower.empty() ? NAN : 0);
  double start = MPI_Wtime();
  const Matrix inverse = lower.empty() ? Matrix() : invert_lower(lower).transposed();
  fit.leave_one_out_seconds = MPI_Wtime() - start;
  system.for_each_block([&](Range points, Matrix& block) {
    Matrix residual = residual_block(system, points, block, sides, fit.coefficients);
    add_squares(residual, fit.misfit);
    if (lower.empty()) return;
    start = MPI_Wtime();
    leave_each_out(system, points, inverse, block, residual);
    add_squares(residual, fit.leave_one_out);
    fit.leave_one_out_seconds += MPI_Wtime() - start;
  });
  for (std::vector<double>* sums : {&fit.misfit, &fit.leave_one_out}) {
    system.comm.reduce(*sums, MPI_SUM);
    for (double& sum : *sums) sum = std::sqrt(sum);
  }
}

Fit fit_linear(const System& system, const Matrix& sides, const FitOptions& options) {
  const LogEvent event("l2 fit");
  const bool known = !options.gramian.empty();
  Matrix lower = known ? options.gramian : gramian_of(system);
  const Stability stability = known ? options.stability : certify(system, lower);
  Fit fit = blank_fit(system.cols, sides.cols());
  std::ranges::fill(fit.stability, stability);
  if (stability.alpha == 0) return fit;
  if (stability.condition() < cholesky_condition && cholesky(lower)) {
    fit.coefficients = refined_solution(system, lower, sides, stability.condition());
  } else {
    Triangularised factors = triangularise(system, sides);
    lower = factors.upper.transposed();
    fit.coefficients = std::move(factors.reduced);
    solve_lower(lower, fit.coefficients, Op::transposed);
  }
  measure_errors(system, options.leave_one_out ? lower : Matrix(), sides, fit);
  return fit;
}

Fit fit_in_span(const System& system, const Matrix& span, const Matrix& sides, bool leave_one_out) {
  Fit fit = fit_linear(restricted(system, span), sides, {leave_one_out});
  fit.coefficients = product(span, fit.coefficients);
  return fit;
}

Fit fit_union(const Model& model, const System& system, const Matrix& sides, bool leave_one_out) {
  Fit best = blank_fit(system.cols, sides.cols());
  std::vector<Stability> all;
  for (const Matrix& span : model.spans(model.parts)) {
    Fit fit = fit_in_span(system, span, sides, leave_one_out);
    std::ranges::fill(fit.part, std::ssize(all));
    std::ranges::fill(fit.support, model.parts[all.size()]);
    all.push_back(fit.stability.front());
    // A part that the points do not determine might be the one that fits best.
    if (all.back().alpha == 0) return fit;
    for (Index f = 0; f < sides.cols(); ++f) {
      if (fit.misfit[f] < best.misfit[f]) copy_field(fit, f, best, f);
    }
  }
  return best;
}

Fit fit_sparse(const Model& model, const System& system, const Matrix& sides, bool leave_one_out) {
  require_memory("a sparse fit", 16 * static_cast<double>(system.rows() * system.cols),
                 memory_per_rank(system.comm));
  const Matrix whole = system.block({0, system.points()});
  System stored = system;
  stored.block = [&](Range points) {
    const Index first = system.offsets[points.begin];
    return whole.block(first, 0, system.offsets[points.end] - first, whole.cols());
  };
  const Matrix functions = model.own_functions();
  const Matrix turned = functions.empty() ? Matrix() : product(whole, functions);
  std::vector<Index> supports;
  const Range mine = system.comm.share(sides.cols());
  for (Index f = mine.begin; f < mine.end; ++f) {
    std::ranges::copy(sparse_support(turned.empty() ? whole : turned, sides.col(f), model.sparsity),
                      std::back_inserter(supports));
    supports.push_back(-1);
  }
  supports = system.comm.concatenate(supports);

  Fit all = blank_fit(system.cols, sides.cols());
  auto next = supports.begin();
  for (Index f = 0; f < sides.cols(); ++f) {
    const std::vector<Index> support(next, std::find(next, supports.end(), -1));
    next += std::ssize(support) + 1;
    const Matrix side = sides.block(0, f, sides.rows(), 1);
    copy_field(fit_in_span(stored, model.spans({support}).front(), side, leave_one_out), 0, all, f);
    all.support[f] = support;
  }
  return all;
}

/// Scales `readings` as the system's rows are, zeroes the gaps, and returns the fields that have
/// each set of gaps.
std::map<std::vector<Index>, std::vector<Index>> weigh_readings(const Model& model,
                                                                const Design& design,
                                                                Matrix& readings) {
  std::vector<double> factors;
  for (Index i = 0; i < design.size(); ++i) {
    const double root = std::sqrt(design.weights[i] / static_cast<double>(design.size()));
    for (const Index reading : model.measurements[design.kinds[i]].readings) {
      factors.push_back(root * model.data_scale(design.points, i, reading));
    }
  }
  std::map<std::vector<Index>, std::vector<Index>> patterns;
  for (Index f = 0; f < readings.cols(); ++f) {
    std::vector<Index> gaps;
    for (Index r = 0; r < readings.rows(); ++r) {
      if (std::isnan(readings(r, f))) gaps.push_back(r);
      readings(r, f) = std::isnan(readings(r, f)) ? 0 : factors[r] * readings(r, f);
    }
    patterns[gaps].push_back(f);
  }
  return patterns;
}

}  // namespace

Fit fit_fields(const Model& model, const Design& design, Matrix readings,
               const FitOptions& options) {
  const System whole = system_of(model, design);
  Fit all = blank_fit(whole.cols, readings.cols());
  for (const auto& [gaps, fields] : weigh_readings(model, design, readings)) {
    Matrix sides(readings.rows(), std::ssize(fields));
    for (Index f = 0; f < sides.cols(); ++f) {
      std::ranges::copy(readings.col(fields[f]), sides.col(f).begin());
    }
    const System system = without_rows(whole, gaps);
    Fit fit;
    if (!model.linear()) {
      fit = (model.sparsity > 0 ? fit_sparse : fit_union)(model, system, sides,
                                                          options.leave_one_out);
    } else {
      fit = gaps.empty() ? fit_linear(whole, sides, options)
                         : fit_linear(system, sides, {options.leave_one_out});
    }
    for (Index f = 0; f < sides.cols(); ++f) copy_field(fit, f, all, fields[f]);
    all.leave_one_out_seconds += fit.leave_one_out_seconds;
  }
  if (!model.to_basis.empty()) all.coefficients = product(model.to_basis, all.coefficients);
  return all;
}

Matrix own_coefficients(const Model& model, const Fit& fit) {
  Matrix all =
      model.to_columns.empty() ? fit.coefficients : product(model.to_columns, fit.coefficients);
  if (model.linear()) return all;
  // Off its support a field holds only the rounding of the change of basis.
  Matrix kept(all.rows(), all.cols());
  for (Index f = 0; f < all.cols(); ++f) {
    for (const Index j : fit.support[f]) kept(j, f) = all(j, f);
  }
  return kept;
}

}  // namespace sonde::l2
