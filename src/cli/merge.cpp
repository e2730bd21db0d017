#include <fmt/ranges.h>

#include <algorithm>

#include "cli/study.hpp"
#include "io/attribute.hpp"
#include "io/job.hpp"

namespace sonde {
namespace {

struct PartFile {
  std::string path;
  Results attributes;

  [[nodiscard]] Index count(const std::string& name) const {
    return find_attribute<Index>(attributes, "/study", name).value_or(0);
  }
  [[nodiscard]] std::string root(const std::string& name) const {
    return text_attribute(attributes, "/", name);
  }
  /// The job's keys that bear on the results. Files count by their checksums, not by their paths.
  [[nodiscard]] std::map<std::string, std::string> keys() const {
    std::map<std::string, std::string> texts;
    const Settings job = parse_job(root("job"), path);
    for (const auto& [key, value] : job.values()) {
      if (key.starts_with("run.") || !input_files(Settings{{key, value}}).empty()) continue;
      texts[key] = format_job(Settings{{key, value}});
    }
    return texts;
  }
};

void require_same_study(const PartFile& first, const PartFile& other) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError("{} and {} are not parts of one study: {}", first.path, other.path, cause);
  };
  if (first.root("version") != other.root("version")) {
    refuse(fmt::format("sonde {} made one and {} the other", first.root("version"),
                       other.root("version")));
  }
  std::vector<std::pair<std::string, std::string>> differences;
  std::ranges::set_symmetric_difference(first.keys(), other.keys(),
                                        std::back_inserter(differences));
  if (!differences.empty()) refuse("their jobs differ in " + differences.front().first);
  if (first.root("checksums") != other.root("checksums")) refuse("their input files differ");
  if (first.count("parts") != other.count("parts")) {
    refuse(fmt::format("one is cut into {} parts and the other into {}", first.count("parts"),
                       other.count("parts")));
  }
}

/// `parts` is in order.
void require_each_part_once(const std::vector<PartFile>& parts) {
  const Index count = parts.front().count("parts");
  std::vector<std::string> gaps;
  Index expected = 0;
  const auto skip_to = [&](Index number) {
    if (number == expected + 1) gaps.push_back(fmt::format("{}", expected));
    if (number > expected + 1) gaps.push_back(fmt::format("{}-{}", expected, number - 1));
    expected = number + 1;
  };
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Index number = parts[i].count("part");
    if (number < expected) {
      throw InputError("{} and {} overlap: both hold part {}/{}", parts[i - 1].path, parts[i].path,
                       number, count);
    }
    skip_to(number);
  }
  skip_to(count);
  if (!gaps.empty()) {
    throw InputError("of the study's {} parts, these are missing: {}", count, fmt::join(gaps, ","));
  }
}

std::vector<PartFile> ordered_parts(Comm comm, const std::vector<std::filesystem::path>& paths) {
  std::vector<PartFile> parts;
  for (const auto& path : paths) {
    parts.push_back({path.string(), read_attributes(comm, path)});
    if (parts.back().count("parts") < 1) {
      throw InputError("{}: not a study; merge takes the output of study --part", path.string());
    }
    require_same_study(parts.front(), parts.back());
  }
  std::ranges::stable_sort(parts, {}, [](const PartFile& part) { return part.count("part"); });
  require_each_part_once(parts);
  return parts;
}

/// Copies `part`'s trials into `whole`, which has room for all of them, from trial `first` on.
template <class T>
void place_trials(const Dataset& part, std::size_t axis, Index first, Dataset& whole) {
  Index outer = 1;
  Index inner = 1;
  for (std::size_t a = 0; a < part.shape.size(); ++a) {
    if (a != axis) (a < axis ? outer : inner) *= part.shape[a];
  }
  const auto& from = std::get<std::vector<T>>(part.values);
  auto& to = std::get<std::vector<T>>(whole.values);
  to.resize(outer * whole.shape[axis] * inner);
  const Index run = part.shape[axis] * inner;
  for (Index i = 0; i < outer; ++i) {
    std::copy_n(from.begin() + (i * run), run,
                to.begin() + (((i * whole.shape[axis]) + first) * inner));
  }
}

void add_study_part(const PartFile& file, const Results& part, Results& merged) {
  const Range trials = partition(file.count("trials"), file.count("part"), file.count("parts"));
  if (file.count("part") == 0) merged.datasets = part.datasets;
  for (auto& [path, whole] : merged.datasets) {
    const std::size_t axis = std::ranges::find(whole.axes, "trial") - whole.axes.begin();
    if (axis == whole.axes.size()) continue;
    auto expected = whole.shape;
    expected[axis] = trials.size();
    const auto own = part.datasets.find(path);
    if (own == part.datasets.end() || own->second.shape != expected) {
      throw InputError("{}: {} does not hold this part's trials", file.path, path);
    }
    whole.shape[axis] = file.count("trials");
    if (std::holds_alternative<std::vector<double>>(whole.values)) {
      place_trials<double>(own->second, axis, trials.begin, whole);
    } else {
      place_trials<Index>(own->second, axis, trials.begin, whole);
    }
  }
}

Outcome merge_command(Invocation& call) {
  const std::vector<PartFile> parts = ordered_parts(call.comm, call.arguments.inputs);
  Outcome outcome;
  Results& merged = outcome.results;
  for (const PartFile& file : parts) {
    const Results part = read_results(call.comm, file.path);
    call.comm.agree([&] {
      if (call.comm.is_root()) add_study_part(file, part, merged);
    });
  }
  const auto& groups = parts.front().attributes.groups;
  for (const char* name : {"job", "seed", "checksums"}) {
    merged.groups["/"][name] = groups.at("/").at(name);
  }
  merged.groups["/study"] = groups.at("/study");
  merged.groups["/study"]["parts"] = Index{1};
  outcome.summary = summarise_study(call.comm, merged);
  return outcome;
}

const Registered<Command> merge_entry("merge", merge_command);

}  // namespace
}  // namespace sonde
