#include "cli/design_kinds.hpp"

#include <algorithm>

#include "io/design_table.hpp"
#include "io/table.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

/// Empty if the file names none.
std::vector<std::string> listed_kinds(const std::filesystem::path& path) {
  if (is_results_file(path)) {
    const auto wanted = [](const std::string& dataset) { return dataset == "/design/kind"; };
    return design_values<std::string>(read_results(MPI_COMM_SELF, path, wanted), "kind");
  }
  if (!is_text_table(path)) return {};
  const TextTable table(path);
  const auto col = table.find_column("kind");
  std::vector<std::string> kinds;
  for (Index row = 0; col && row < table.rows(); ++row) kinds.emplace_back(table.text(row, *col));
  return kinds;
}

}  // namespace

std::vector<Index> read_site_kinds(const Problem& problem, const std::filesystem::path& path) {
  const Points one_of_each(Range{0, problem.dictionary.geometry().shape.back()});
  const std::vector<std::string> names = problem.labels(one_of_each).at("kind");
  std::vector<std::string> listed;
  problem.comm().agree([&] { listed = listed_kinds(path); });
  if (listed.empty()) {
    throw InputError(
        "{}: the job has several kinds of sensor, so a column kind must name one of {}",
        path.string(), list_words(names));
  }
  std::vector<Index> kinds;
  for (const std::string& name : listed) {
    const Index kind = std::ranges::find(names, name) - names.begin();
    if (kind == std::ssize(names)) {
      throw InputError("{}: point {} (counted from 1) has the kind \"{}\"; sensors.kinds has {}",
                       path.string(), kinds.size() + 1, name, list_words(names));
    }
    kinds.push_back(kind);
  }
  return kinds;
}

Dictionary places_of_kind(const Dictionary& sensors, Index kind) {
  Geometry geometry = sensors.geometry();
  std::vector<Index> rows;
  for (Index row = 0; row < sensors.rows(); ++row) {
    if (sensors.index(row) % geometry.shape.back() == kind) rows.push_back(row);
  }
  geometry.shape.pop_back();
  geometry.dimension_names.pop_back();
  Candidates places = sensors;
  for (const Block block : {Block::kernel, Block::basis}) places.attach(block, nullptr);
  return {sensors.comm(), places.subset(rows), std::move(geometry)};
}

}  // namespace sonde
