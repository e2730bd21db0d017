#include "cli/fit_summary.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <sonde/linalg/dense.hpp>

#include "cli/design.hpp"

namespace sonde {
namespace {

std::string count_of(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string meaning_of_eps(const std::string& noise_kernel) {
  if (noise_kernel == "white") {
    return "  eps is the root of the sum of (a reading's error / its standard deviation)^2.\n";
  }
  if (noise_kernel == "bounded") {
    return "  eps is the root of the sum of (a reading's error / its bound)^2 / "
           "space.noise_points:\n"
           "  at most 1 if no more readings than that keep to their bounds.\n";
  }
  return fmt::format("  eps is at most the norm of (noise / space.noise) in the space {}.\n",
                     noise_kernel);
}

std::string guarantee(const Fit& fit, const std::string& noise_kernel) {
  const GapPattern& worst = worst_pattern(fit);
  const std::string mu = bound_text(worst.mu);
  const bool noisy = !noise_kernel.empty();
  std::string text;
  if (worst.estimator == Estimator::interpolation) {
    text = fmt::format(
        "Interpolation makes no use of the subspace, so mu = {} does not bound its error.\n"
        "  At any place the error is at most /fit/error_map times {}.\n",
        mu, noisy ? "sqrt(norm^2 + eps^2), with the true field's norm" : "the true field's norm");
  } else {
    const std::string unknown = noisy ? "sqrt(dist^2 + eps^2)" : "dist";
    text = fmt::format(
        "{0} = {1}: in the space's norm, a field's error is at most {1} times {2}.\n"
        "  dist is the error of the true field's best approximation in the subspace.\n"
        "  At any place the error is at most /fit/error_map times {2}.\n",
        noisy ? "mu_S" : "mu", mu, unknown);
  }
  return noisy ? text + meaning_of_eps(noise_kernel) : text;
}

std::string describe_gaps(const Fit& fit, const Values& values, const DesignKeys& design) {
  const GapPattern* worst = nullptr;
  Index fields = 0;
  for (const GapPattern& pattern : fit.patterns) {
    if (pattern.missing.empty()) continue;
    fields += std::ssize(pattern.fields);
    if (worst == nullptr || pattern.mu > worst->mu) worst = &pattern;
  }
  if (worst == nullptr) return "";
  return fmt::format(
      "Missing readings in {}, fitted without them. {}'{}' lacks {}:\n"
      "  its mu is {}, against {} with every reading. /fit/mu has each field's.\n",
      count_of(fields, "field"), fields > 1 ? "At worst, " : "",
      values.labels[worst->fields.front()], name_readings(design, worst->missing),
      bound_text(worst->mu), bound_text(certify(fit.factors).mu));
}

std::string describe_misfit(const Fit& fit, const Values& values, bool noisy) {
  if (fit.patterns.front().estimator == Estimator::interpolation) return "";
  const Index field = std::ranges::max_element(fit.misfit) - fit.misfit.begin();
  const auto used = std::ranges::count(fit.factors.informative, true);
  if (used <= fit.factors.dimension()) {
    return "Misfit 0: with no more readings than dimensions, the data cannot test the subspace.\n";
  }
  const double misfit = fit.misfit[field];
  const std::span coefficients = fit.coefficients.col(field);
  return fmt::format(
      "Misfit {:.3g}{}, beside a norm of {:.3g}: the readings show that {} is at least that.\n",
      misfit, fit.fields() > 1 ? fmt::format(" at most, in '{}'", values.labels[field]) : "",
      std::hypot(std::sqrt(dot(coefficients, coefficients)), misfit),
      noisy ? "sqrt(dist^2 + eps^2)" : "dist");
}

}  // namespace

std::string name_readings(const DesignKeys& design, const std::vector<Index>& rows) {
  constexpr Index most_named = 5;
  std::vector<std::string> ids;
  for (const Index row : rows) {
    const std::string& id = design.ids[row / design.readings_each()];
    if (ids.empty() || ids.back() != id) ids.push_back(id);
  }
  const Index unnamed = std::max(std::ssize(ids) - most_named, Index{0});
  ids.resize(ids.size() - unnamed);
  return fmt::format("{}{}", fmt::join(ids, ", "),
                     unnamed > 0 ? fmt::format(" and {} more", unnamed) : "");
}

const GapPattern& worst_pattern(const Fit& fit) {
  return *std::ranges::max_element(fit.patterns, {}, &GapPattern::mu);
}

std::string summarise_fit(const Fit& fit, const Values& values, const DesignKeys& design,
                          const std::string& noise_kernel) {
  const Estimator estimator = fit.patterns.front().estimator;
  return fmt::format("Fitted {} from {} by {}; the subspace has dimension {}.\n{}{}{}",
                     count_of(fit.fields(), "field"), count_of(design.points(), "point"),
                     estimator == Estimator::pbdw ? "PBDW" : estimator_name(estimator),
                     fit.factors.dimension(), guarantee(fit, noise_kernel),
                     describe_gaps(fit, values, design),
                     describe_misfit(fit, values, !noise_kernel.empty()));
}

}  // namespace sonde
