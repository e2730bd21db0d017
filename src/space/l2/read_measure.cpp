#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <set>
#include <sonde/parallel/limits.hpp>
#include <sonde/space/l2/measure.hpp>

namespace sonde::l2 {
namespace {

const JobKeys measure_keys{"space.measure", "space.domain"};

constexpr double largest_parameter = 1e6;
constexpr double largest_real = std::numeric_limits<double>::max();

/// One entry of `space.measure`, as a job of its own, so that it gets the usual checks.
class MeasureEntry {
 public:
  MeasureEntry(const Settings& job, const Value& entry, Index axis) {
    keys_.set_origin(fmt::format("{}: space.measure, axis {}", job.origin(), axis + 1));
    if (const auto* table = entry.as<Value::Table>()) {
      for (const auto& [key, value] : *table) keys_.set(key, value);
    } else {
      keys_.set("kind", entry);
    }
    kind_ = keys_.choice(
        "kind", {"uniform", "chebyshev", "jacobi", "gaussian", "gamma", "lognormal", "loguniform"},
        "uniform");
  }

  [[nodiscard]] bool takes_domain() const {
    return kind_ != "gaussian" && kind_ != "gamma" && kind_ != "lognormal";
  }

  AxisMeasure read(const std::string& default_name, Interval domain) {
    AxisMeasure measure = takes_domain() ? bounded_law(domain) : unbounded_law();
    measure.name = keys_.text("name", default_name);
    const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (measure.name.empty() || !std::ranges::all_of(measure.name, is_word) ||
        std::isdigit(static_cast<unsigned char>(measure.name[0])) != 0) {
      keys_.fail("name", "\"{}\" cannot stand in a formula: use letters, digits and _",
                 measure.name);
    }
    for (const auto& row : keys_.values()) {
      if (std::ranges::find(known_, row.first) != known_.end()) continue;
      keys_.fail(row.first, "a {} law has no such key; did you mean {}?", kind_,
                 nearest_word(row.first, known_));
    }
    return measure;
  }

 private:
  double number(const std::string& key, double least, double most,
                std::optional<double> fallback = {}) {
    known_.push_back(key);
    return keys_.number(key, least, most, fallback);
  }
  double positive(const std::string& key, std::optional<double> fallback = {}) {
    known_.push_back(key);
    return keys_.positive(key, fallback);
  }

  Interval bounds(Interval given) {
    known_.insert(known_.end(), {"bounds", "low", "high"});
    if (keys_.has("bounds")) {
      const std::vector<double> pair = keys_.numbers("bounds");
      if (pair.size() != 2 || keys_.has("low") || keys_.has("high")) {
        keys_.fail("bounds", "expected one pair [low, high], in place of the keys low and high");
      }
      given = {pair[0], pair[1]};
    }
    if (keys_.has("low")) given.low = keys_.number("low", -largest_real, largest_real);
    if (keys_.has("high")) given.high = keys_.number("high", -largest_real, largest_real);
    if (given.low >= given.high) {
      keys_.fail("bounds", "expected low below high, found {} and {}", given.low, given.high);
    }
    return given;
  }

  AxisMeasure bounded_law(Interval domain) {
    const Interval range = bounds(domain);
    if (kind_ == "uniform") return AxisMeasure::uniform(range);
    if (kind_ == "chebyshev") return AxisMeasure::jacobi(range, -0.5, -0.5);
    if (kind_ == "jacobi") {
      const double alpha = number("alpha", -0.99, largest_parameter);
      return AxisMeasure::jacobi(range, alpha, number("beta", -0.99, largest_parameter));
    }
    if (range.low <= 0) keys_.fail("bounds", "a loguniform law needs positive bounds");
    AxisMeasure measure = AxisMeasure::uniform({std::log(range.low), std::log(range.high)});
    measure.logarithmic = true;
    measure.bounds = range;
    return measure;
  }

  AxisMeasure lognormal_law() {
    AxisMeasure measure = AxisMeasure::gaussian(0, 1);
    if (keys_.has("mean") || keys_.has("std")) {
      const double mean = positive("mean");
      const double variance = std::log1p(std::pow(positive("std") / mean, 2));
      measure.shift = std::log(mean) - (variance / 2);
      measure.stretch = std::sqrt(variance);
    } else {
      measure.shift = number("mu", -300, 300, 0);
      measure.stretch = number("sigma", 1e-12, 10, 1);
    }
    measure.logarithmic = true;
    measure.bounds.low = 0;
    return measure;
  }

  AxisMeasure unbounded_law() {
    if (kind_ == "gamma") {
      const double shape = number("shape", 0.01, largest_parameter);
      return AxisMeasure::gamma(shape, positive("scale", 1));
    }
    AxisMeasure measure =
        kind_ == "lognormal"
            ? lognormal_law()
            : AxisMeasure::gaussian(number("mean", -largest_real, largest_real, 0), 1);
    if (kind_ == "gaussian") measure.stretch = positive("std", 1);
    measure.bounds = bounds(measure.bounds);
    if (measure.logarithmic && measure.bounds.low < 0) {
      keys_.fail("bounds", "a lognormal law has no negative values");
    }
    if (const Interval t = measure.support(); t.low > 20 || t.high < -20) {
      keys_.fail("bounds", "they lie over 20 standard deviations from the mean");
    }
    return measure;
  }

  Settings keys_;
  std::string kind_;
  std::vector<std::string> known_{"kind", "name"};
};

Value::List measure_entries(Settings& job) {
  const Value& value = job.value("space.measure", Value("uniform"));
  const auto* list = value.as<Value::List>();
  if (list != nullptr && (list->empty() || std::ssize(*list) > limits::axes)) {
    job.fail("space.measure", "expected 1 to {} entries, found {}", limits::axes, list->size());
  }
  return list != nullptr ? *list : Value::List{value};
}

Box domain_pairs(Settings& job) {
  if (!job.has("space.domain")) return {{-1, 1}};
  const Value& value = job.value("space.domain");
  const auto* list = value.as<Value::List>();
  const bool nested = list != nullptr && !list->empty() && !list->front().number();
  Box box;
  for (const Value& entry : nested ? *list : Value::List{value}) {
    const auto* pair = entry.as<Value::List>();
    const bool two = pair != nullptr && pair->size() == 2;
    const double low = two ? pair->front().number().value_or(NAN) : NAN;
    const double high = two ? pair->back().number().value_or(NAN) : NAN;
    if (!std::isfinite(high - low) || low >= high) {
      job.fail("space.domain", "expected finite pairs [low, high], found {}", entry.describe());
    }
    box.push_back({low, high});
  }
  return box;
}

}  // namespace

Index listed_axes(Settings& job) {
  const Index most = std::max(std::ssize(measure_entries(job)), std::ssize(domain_pairs(job)));
  return most > 1 ? most : 0;
}

std::vector<AxisMeasure> read_measure(Settings& job, const std::vector<std::string>& names) {
  const Value::List entries = measure_entries(job);
  const Box domain = domain_pairs(job);
  for (const auto& [key, count] :
       {std::pair{"space.measure", entries.size()}, std::pair{"space.domain", domain.size()}}) {
    if (count != 1 && count != names.size()) {
      job.fail(key, "expected one entry, or one for each of {} axes, found {}", names.size(),
               count);
    }
  }
  std::vector<AxisMeasure> measure;
  std::set<std::string> taken;
  bool domain_used = false;
  for (std::size_t k = 0; k < names.size(); ++k) {
    MeasureEntry entry(job, entries[k % entries.size()], static_cast<Index>(k));
    measure.push_back(entry.read(names[k], domain[k % domain.size()]));
    domain_used = domain_used || entry.takes_domain();
    if (!taken.insert(measure.back().name).second) {
      job.fail("space.measure", "two axes are named {}", measure.back().name);
    }
  }
  if (job.has("space.domain") && !domain_used) {
    job.fail("space.domain", "it bounds none of these laws; truncate one by its own key bounds");
  }
  return measure;
}

}  // namespace sonde::l2
