#include <cmath>

#include "io/generated.hpp"
#include "io/problem.hpp"

namespace sonde {
namespace {

Dictionary make_quadrature_dictionary(Comm comm, Settings& job) {
  const Box box = read_generated_box(job);
  const bool gauss = job.has("space.kind") && job.text("space.kind") == "h1-gauss";
  std::vector<AxisRule> rules;
  for (const Index side : read_grid_sides(job, std::ssize(box), box.size() == 1 ? 2000 : 1 << 16)) {
    AxisRule rule = gauss_legendre(box[rules.size()], side);
    double mass = 0;
    for (Index i = 0; i < side; ++i) {
      mass += rule.weights[i] *= gauss ? std::exp(-rule.nodes[i] * rule.nodes[i] / 2) : 1;
    }
    for (double& weight : rule.weights) weight /= mass;
    rules.push_back(std::move(rule));
  }
  return grid_dictionary(comm, std::move(rules));
}

const Registered<DictionaryMaker> quadrature_dictionary_entry("quadrature",
                                                              make_quadrature_dictionary);

}  // namespace
}  // namespace sonde
