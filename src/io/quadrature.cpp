// The default dictionary: weighted nodes that stand for the space's measure.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/limits.hpp>
#include <sonde/subspace/tensor.hpp>

#include "io/generated.hpp"
#include "io/problem.hpp"

namespace sonde {
namespace {

/// On more axes a grid of affordable size has too few nodes on each.
constexpr Index most_grid_axes = 3;
/// Gauss nodes take time that grows with their number squared.
constexpr Index most_gauss_nodes = 200'000;

/// For sizing only: whoever reads the key later checks it.
double size_hint(const Settings& job, const std::string& key) {
  const double value = job.has(key) ? job.values().at(key).number().value_or(0) : 0;
  return value > 0 ? std::min<double>(value, limits::points) : 0;
}

/// Enough nodes to resolve the subspace's oscillations and the gaps between the design's points.
Index default_quadrature_size(const Settings& job, Index axes) {
  auto degree = static_cast<Index>(size_hint(job, "subspace.degree"));
  while (total_degree_size(axes, degree) < size_hint(job, "subspace.dimension")) ++degree;
  const double functions = total_degree_size(axes, degree);
  const double points = size_hint(job, "design.points");
  if (axes > most_grid_axes) {
    return static_cast<Index>(std::clamp(std::max(1000 * functions, 100 * points), 0x1p17, 0x1p20));
  }
  struct Sides {
    double least;
    double per_degree;
    double most;
  };
  const auto [least, per_degree, most] = std::array<Sides, most_grid_axes>{
      {{2000, 40, 1e5}, {128, 24, 1024}, {48, 12, 128}}}[axes - 1];
  const double gaps = std::pow(points, 1 / static_cast<double>(axes));
  const double side = std::ceil(per_degree * std::max(static_cast<double>(degree + 1), gaps / 4));
  return std::llround(std::pow(std::clamp(side, least, most), axes));
}

/// Gauss-Legendre in t, with x = 2 sinh t: fine where the mass is, yet out to the cut-off, where
/// volume sampling goes.
AxisRule normal_rule(Interval cutoff, Index count) {
  AxisRule rule = gauss_legendre({std::asinh(cutoff.low / 2), std::asinh(cutoff.high / 2)}, count);
  for (Index i = 0; i < count; ++i) {
    const double t = rule.nodes[i];
    const double x = rule.nodes[i] = 2 * std::sinh(t);
    rule.weights[i] *= std::cosh(t) * std::exp(-x * x / 2);
  }
  scale(rule.weights, 1 / std::reduce(rule.weights.begin(), rule.weights.end()));
  return rule;
}

/// A law on one axis: a level that is uniform under it, the inverse of that, and 1 / its density.
struct AxisProposal {
  double (*level)(double x);
  double (*node)(double level);
  double (*sparsity)(double x);
};

/// It reaches the cut-off, as volume sampling does, but each axis costs a quarter of the nodes.
constexpr AxisProposal cauchy_proposal{[](double x) { return std::atan(x); },
                                       [](double level) { return std::tan(level); },
                                       [](double x) { return 1 + (x * x); }};
/// It is nearly normal.
constexpr AxisProposal logistic_proposal{[](double x) { return std::tanh(0.8 * x); },
                                         [](double level) { return std::atanh(level) / 0.8; },
                                         [](double x) { return std::pow(std::cosh(0.8 * x), 2); }};

/// Sobol points of a proposal, weighted to be normal.
Dictionary normal_cloud(Comm comm, const Box& cutoffs, Index size) {
  const AxisProposal law = cutoffs.size() <= 8 ? cauchy_proposal : logistic_proposal;
  Box levels;
  for (const auto [low, high] : cutoffs) levels.push_back({law.level(low), law.level(high)});
  Dictionary cloud = sobol_dictionary(comm, levels, size);
  const auto even = cloud.source(Block::coordinates);
  const auto fill_nodes = [even, law, cutoffs](Index t, double* out) {
    const double* level = even->tile(t);
    for (Index i = 0; i < even->width() * tile_rows; ++i) {
      const Interval cutoff = cutoffs[i / tile_rows];
      out[i] = std::clamp(law.node(level[i]), cutoff.low, cutoff.high);
    }
  };
  const auto nodes = computed_block(cloud.axes(), fill_nodes);
  const auto fill_weights = [nodes, law](Index t, double* out) {
    const double* x = nodes->tile(t);
    std::fill_n(out, tile_rows, 1.0);
    for (Index i = 0; i < nodes->width() * tile_rows; ++i) {
      out[i % tile_rows] *= std::exp(-x[i] * x[i] / 2) * law.sparsity(x[i]);
    }
  };
  cloud.attach(Block::coordinates, nodes);
  cloud.attach(Block::weight, computed_block(1, fill_weights));
  // These cost more to compute than the kernel does, so a cloud of modest size keeps them.
  if (size <= (Index{1} << 24) / cloud.axes()) {
    for (const Block block : {Block::coordinates, Block::weight}) {
      cloud.attach(block, stored_block(comm, cloud.rows(), *cloud.source(block)));
    }
  }
  return cloud;
}

Dictionary make_quadrature_dictionary(Comm comm, Settings& job) {
  const Box box = read_generated_box(job);
  const Index axes = std::ssize(box);
  const bool gauss = job.has("space.kind") && job.text("space.kind") == "h1-gauss";
  const Value& size = job.value("dictionary.size", Value(default_quadrature_size(job, axes)));
  if (axes > most_grid_axes && size.number()) {
    const Index count = job.integer("dictionary.size", 1, limits::candidates);
    return gauss ? normal_cloud(comm, box, count) : sobol_dictionary(comm, box, count);
  }
  std::vector<AxisRule> rules;
  for (const Index side : read_grid_sides(job, axes)) {
    if (side > most_gauss_nodes) {
      job.fail("dictionary.size",
               "a quadrature has at most {} nodes on an axis, not {}; \"grid\" "
               "has more",
               most_gauss_nodes, side);
    }
    rules.push_back((gauss ? normal_rule : gauss_legendre)(box[rules.size()], side));
  }
  return grid_dictionary(comm, std::move(rules));
}

const Registered<DictionaryMaker> quadrature_dictionary_entry("quadrature",
                                                              make_quadrature_dictionary);

}  // namespace
}  // namespace sonde
