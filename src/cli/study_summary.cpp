#include <algorithm>
#include <cmath>

#include "cli/study.hpp"
#include "io/attribute.hpp"

namespace sonde {
namespace {

constexpr double never_reached = std::numeric_limits<double>::infinity();

double median_of_trials(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// `values` is trials x length.
std::string describe_trials(std::span<const double> values, Index length,
                            std::optional<double> target) {
  std::vector<double> sizes;
  std::vector<double> last;
  for (; !values.empty(); values = values.subspan(length)) {
    sizes.push_back(never_reached);
    last.push_back(never_reached);
    for (Index n = 1; n <= length; ++n) {
      const double value = values[n - 1];
      if (!std::isnan(value)) last.back() = value;
      if (target && value <= *target) sizes.back() = std::min(sizes.back(), static_cast<double>(n));
    }
  }
  const double size = median_of_trials(sizes);
  auto at_end = fmt::format("{:.4g}", median_of_trials(last));
  if (!target) return at_end;
  return size <= static_cast<double>(length) ? fmt::format("{} ({})", size, at_end)
                                             : fmt::format(">{} ({})", length, at_end);
}

std::string study_heading(const Results& results, Index trials, std::optional<double> target) {
  const auto count = [&](const char* name) {
    return find_attribute<Index>(results, "/study", name).value_or(0);
  };
  const std::string measure = text_attribute(results, "/study", "measure");
  auto text = fmt::format("Study of kind {}: {} trial{}", text_attribute(results, "/study", "kind"),
                          trials, trials == 1 ? "" : "s");
  if (count("parts") > 1) {
    text += fmt::format(" of {} (part {}/{})", count("trials"), count("part"), count("parts"));
  }
  if (!target) return text + fmt::format(".\nMedian {} at the last size:\n", measure);
  return text +
         fmt::format(".\nMedian points until {0} <= {1} (and median {0} at the last size):\n",
                     measure, *target);
}

std::string study_table(const Results& results) {
  const auto& datasets = results.datasets;
  const Dataset& measure = datasets.at("/study/" + text_attribute(results, "/study", "measure"));
  const std::span<const double> values = std::get<std::vector<double>>(measure.values);
  const auto& methods = std::get<std::vector<std::string>>(datasets.at("/study/method").values);
  const auto& dimensions = std::get<std::vector<Index>>(datasets.at("/study/dimension").values);
  const auto target = find_attribute<double>(results, "/study", "target");
  const Index length = measure.shape[3];
  const Index block = measure.shape[2] * length;

  std::string text = study_heading(results, measure.shape[2], target) + "dimension";
  for (const auto& method : methods) text += fmt::format("  {:>16}", method);
  for (Index d = 0; d < std::ssize(dimensions); ++d) {
    text += fmt::format("\n{:>9}", dimensions[d]);
    for (Index m = 0; m < std::ssize(methods); ++m) {
      const auto trials = values.subspan(((m * std::ssize(dimensions)) + d) * block, block);
      text += fmt::format("  {:>16}", describe_trials(trials, length, target));
    }
  }
  return text + "\n";
}

}  // namespace

std::string summarise_study(Comm comm, const Results& results) {
  std::string text = comm.is_root() ? study_table(results) : "";
  comm.broadcast(text);
  return text;
}

}  // namespace sonde
