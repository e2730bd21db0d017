#pragma once
#include <cmath>
#include <sonde/linalg/dense.hpp>
#include <sonde/select/l2/select.hpp>

namespace sonde::l2 {

inline Comm all_ranks() { return MPI_COMM_WORLD; }

inline std::vector<MultiIndex> up_to_degree(Index axes, double degree, bool periodic = false) {
  const IndexFamily family{.anisotropy = std::vector(axes, 1.0), .periodic = periodic};
  return first_indices(family, std::llround(set_size(family, degree).count));
}

inline Model polynomial_model(Index axes, Index degree, const AxisMeasure& law = {},
                              Comm comm = all_ranks()) {
  return product_model(comm, std::vector(axes, Axis{law}),
                       up_to_degree(axes, static_cast<double>(degree)));
}

inline Design run_method(const Model& model, const std::string& name, const Request& request) {
  Settings job{{"design.method", name}};
  return Registered<MethodMaker>::chosen(job, "design.method")(job, model).select(request).design;
}

/// A dictionary with weights that sum to 1, as a design on every rank.
inline Design design_of_rule(std::vector<AxisRule> rules) {
  const Dictionary grid = grid_dictionary(Comm(), std::move(rules));
  Design design{points_at(grid.matrix(Block::coordinates)), std::vector<Index>(grid.size())};
  for (Index i = 0; i < grid.size(); ++i) {
    design.weights.push_back(static_cast<double>(grid.size()) * grid.value(Block::weight, i));
  }
  return design;
}

inline double largest_gap_to_identity(const Matrix& square) {
  double gap = 0;
  for (Index j = 0; j < square.cols(); ++j) {
    for (Index i = 0; i < square.rows(); ++i) {
      const double own = std::abs(square(i, j) - (i == j ? 1 : 0));
      if (!(own <= gap)) gap = std::isnan(own) ? HUGE_VAL : own;
    }
  }
  return gap;
}

inline std::vector<AxisMeasure> assorted_laws() {
  AxisMeasure truncated = AxisMeasure::gaussian(1, 2);
  truncated.bounds = {0, 4};
  AxisMeasure half = AxisMeasure::gaussian(0, 1);
  half.bounds.low = 0;
  return {AxisMeasure::uniform({2, 5}),
          AxisMeasure::jacobi({-1, 1}, -0.5, -0.5),
          AxisMeasure::jacobi({0, 1}, 2.5, -0.8),
          AxisMeasure::gaussian(300, 5),
          AxisMeasure::gamma(0.3, 2),
          AxisMeasure::gamma(40, 1),
          truncated,
          half};
}

}  // namespace sonde::l2
