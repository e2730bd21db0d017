#include <sonde/select/select.hpp>

namespace sonde {
namespace {
const Registered<MethodMaker> auto_entry("auto", [](Settings&) { return Method(select_auto); });
}  // namespace
Selection select_auto(const Problem& problem, const Request& request) {
  return select_greedy(problem, request, eta_rule);
}
Selection select_least_variance(const Problem& problem, const Request& request) {
  return select_greedy(problem, request, variance_rule);
}
}  // namespace sonde
