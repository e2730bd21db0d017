#include "io/snapshot_axes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "io/cells.hpp"
#include "io/slabs.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

/// From the first of `axes` to the last, if all between them are among them or have one entry.
std::optional<Range> consecutive_axes(const std::vector<Index>& axes,
                                      std::span<const Index> shape) {
  if (axes.empty()) return Range{};
  const auto [first, last] = std::ranges::minmax(axes);
  for (Index axis = first; axis <= last; ++axis) {
    if (shape[axis] > 1 && std::ranges::count(axes, axis) == 0) return std::nullopt;
  }
  return Range{first, last + 1};
}

std::string describe_axes(const Array& array) {
  const std::vector<std::string> names = array.dimension_names();
  std::vector<std::string> words;
  for (const Index length : array.shape()) {
    const std::string& name = names[words.size()];
    words.push_back(name.empty() ? std::to_string(length) : fmt::format("{} = {}", name, length));
  }
  return fmt::format("{} has the shape ({})", array.origin(), fmt::join(words, ", "));
}

bool names_snapshots(std::string_view name) {
  return is_any_word(name, {"snapshot", "snapshots", "sample", "samples", "step", "frame", "case",
                            "run", "member", "ensemble", "realization", "realisation", "number",
                            "init", "lead", "forecast_period", "year", "month"});
}

/// Whether the array's first axis is one of space, so that it cannot count snapshots.
bool starts_in_space(const ArrayFile& file, const std::string& variable, const Array& array) {
  const std::string first = array.dimension_names().front();
  return array.shape().size() == 1 || names_latitude(first) || names_longitude(first) ||
         (array.shape().size() == 2 &&
          grid_cells(file, variable, {0, 1}, false).geometry.geographic);
}

/// start, stop and step; nothing where the text leaves one out.
std::optional<std::array<std::optional<Index>, 3>> parse_slice(std::string text) {
  std::erase(text, ' ');
  const auto colons = std::ranges::count(text, ':');
  if (colons < 1 || colons > 2) return std::nullopt;
  std::array<std::optional<Index>, 3> parts;
  std::string_view rest = text;
  for (auto& part : parts) {
    const std::string_view word = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    if (word.empty()) continue;
    const char* end = std::to_address(word.end());
    const auto parsed = std::from_chars(std::to_address(word.begin()), end, part.emplace());
    if (parsed.ptr != end || parsed.ec != std::errc()) return std::nullopt;
  }
  return parts;
}

}  // namespace

Range read_stack_axes(Settings& job, const std::string& key, const Array& array) {
  const Value& given = job.value(key);
  const Index count = std::ssize(array.shape());
  std::vector<Index> axes;
  for (const Value& item :
       given.as<Value::List>() ? *given.as<Value::List>() : Value::List{given}) {
    std::optional<Index> axis;
    if (const auto* name = item.as<std::string>()) axis = find_word(array.dimension_names(), *name);
    if (const auto* number = item.as<Index>()) axis = *number < 0 ? *number + count : *number;
    if (!axis || *axis < 0 || *axis >= count) {
      job.fail(key, "{} is no axis: {}", item.describe(), describe_axes(array));
    }
    axes.push_back(*axis);
  }
  const auto range = consecutive_axes(axes, array.shape());
  if (!range) job.fail(key, "the axes must follow each other: {}", describe_axes(array));
  if (range->size() == count)
    job.fail(key, "no axis is left for the cells: {}", describe_axes(array));
  return *range;
}

std::optional<Range> axes_leaving(std::span<const Index> shape, Index cells) {
  const Index count = std::ssize(shape);
  for (Index cut = 1; cut < count; ++cut) {
    if (cell_count(shape.subspan(cut)) == cells) return Range{0, cut};
  }
  for (Index cut = count - 1; cut > 0; --cut) {
    if (cell_count(shape.first(cut)) == cells) return Range{cut, count};
  }
  return cell_count(shape) == cells ? std::optional(Range{}) : std::nullopt;
}

Range snapshot_axes(Settings& job, const ArrayFile& file, const std::string& variable,
                    std::optional<Index> coordinate_rows) {
  const auto array = file.open(variable);
  const std::vector<Index> shape = array->shape();
  if (shape.empty() || array->size() == 0) {
    throw InputError("{}, so it holds no snapshots", describe_axes(*array));
  }
  if (job.has("snapshots.axis")) return read_stack_axes(job, "snapshots.axis", *array);
  std::vector<Index> marked;
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    if (is_time_dimension(file, variable, axis) ||
        names_snapshots(array->dimension_names()[axis])) {
      marked.push_back(axis);
    }
  }
  if (!marked.empty()) {
    const auto range = consecutive_axes(marked, shape);
    if (range && range->size() < std::ssize(shape)) return *range;
    throw InputError("{}; say which axis counts the snapshots with snapshots.axis",
                     describe_axes(*array));
  }
  if (const auto range = coordinate_rows ? axes_leaving(shape, *coordinate_rows) : std::nullopt) {
    return *range;
  }
  return {0, starts_in_space(file, variable, *array) ? 0 : 1};
}

std::vector<Index> read_slice(Settings& job, const std::string& key, Index count) {
  const Value& given = job.value(key);
  const auto from_end = [&](Index position) { return position < 0 ? position + count : position; };
  std::vector<Index> positions;
  if (const auto* list = given.as<Value::List>()) {
    for (const Value& item : *list) {
      positions.push_back(item.as<Index>() ? from_end(*item.as<Index>()) : -1);
      if (positions.back() < 0 || positions.back() >= count) {
        job.fail(key, "expected numbers from 0 to {}, found {}", count - 1, item.describe());
      }
    }
    std::ranges::sort(positions);
    positions.erase(std::ranges::unique(positions).begin(), positions.end());
    return positions;
  }
  const auto parts = given.as<std::string>() ? parse_slice(*given.as<std::string>()) : std::nullopt;
  if (!parts || (*parts)[2].value_or(1) < 1) {
    job.fail(key, R"(expected a slice such as "10:", ":-12" or "4::5", or a list; found {})",
             given.describe());
  }
  const auto [start, stop, step] = *parts;
  const Index end = std::min(from_end(stop.value_or(count)), count);
  for (Index i = std::max<Index>(from_end(start.value_or(0)), 0); i < end;
       i += std::min(step.value_or(1), count)) {
    positions.push_back(i);
  }
  if (positions.empty())
    job.fail(key, "{} names none of the {} snapshots", given.describe(), count);
  return positions;
}

}  // namespace sonde
