#include "cli/design_sites.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <sonde/dictionary/nearest.hpp>
#include <sonde/parallel/limits.hpp>
#include <sonde/space/sobolev.hpp>
#include <sonde/subspace/field.hpp>

#include "cli/design_kinds.hpp"
#include "io/design_table.hpp"
#include "io/dictionary_file.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

const JobKeys snap_key{"constraints.snap"};

struct Snapping {
  bool snaps;
  std::optional<double> reach;  ///< One cell if there is none.
};

Snapping read_snapping(Settings& job, const Problem& problem) {
  const std::string key = "constraints.snap";
  const bool must = known_on_cells_only(problem);
  if (!job.has(key)) return {must || job.has("dictionary.grid")};
  const bool* flag = job.value(key).as<bool>();
  if (flag == nullptr) return {true, job.number(key, 0, 1e300)};
  if (must && !*flag) job.fail(key, "this job is known on its cells only, so points must snap");
  return {*flag};
}

std::string describe_site(const SiteList& list, Index row, const Geometry& geometry) {
  std::string text = list.names.empty() || list.names[row].empty()
                         ? fmt::format("point {} (counted from 1)", row + 1)
                         : fmt::format("\"{}\"", list.names[row]);
  for (Index a = 0; a < list.coordinates.cols(); ++a) {
    text += fmt::format("{} {} = {:g}", a == 0 ? " at" : ",", geometry.axis_names[a],
                        list.coordinates(row, a));
  }
  return text;
}

void require_within_reach(const Dictionary& cells, const SiteList& list,
                          const std::vector<Neighbour>& nearest, std::optional<double> reach,
                          const std::string& origin) {
  std::vector<Index> moved;
  std::vector<Index> indices;
  for (Index row = 0; row < std::ssize(nearest); ++row) {
    if (nearest[row].distance == 0) continue;
    if (std::isinf(nearest[row].distance)) {
      throw InputError("{}: {} is far from every cell", origin,
                       describe_site(list, row, cells.geometry()));
    }
    moved.push_back(row);
    indices.push_back(nearest[row].index);
  }
  if (moved.empty()) return;
  const std::vector<double> reaches =
      reach ? std::vector(moved.size(), *reach) : cell_sizes(cells, indices);
  const char* unit = cells.geometry().geographic ? " km" : "";
  std::string first;
  std::vector<std::string> others;
  for (std::size_t i = 0; i < moved.size(); ++i) {
    const Index row = moved[i];
    if (nearest[row].distance <= reaches[i] * (1 + 1e-9)) continue;
    if (!first.empty()) {
      others.push_back(list.names.empty() ? fmt::format("point {}", row + 1) : list.names[row]);
      continue;
    }
    first = fmt::format(
        "{} is {:.4g}{} from the nearest usable cell, and constraints.snap allows "
        "{:.4g}{}{}",
        describe_site(list, row, cells.geometry()), nearest[row].distance, unit, reaches[i], unit,
        reach ? "" : " (one cell)");
  }
  if (first.empty()) return;
  throw InputError("{}: {}{}", origin, first,
                   others.empty() ? "" : "; also too far: " + list_words(others));
}

/// A listed index stands if no other candidate is nearer: candidates may share a place, and the
/// list may come from another dictionary.
std::vector<Neighbour> match_sites(const Dictionary& cells, const SiteList& list, bool searches) {
  const Points places = points_at(list.coordinates);
  std::vector<Neighbour> matches(places.rows(), {-1, HUGE_VAL});
  if (!list.indices.empty()) {
    const std::vector<double> distances = distances_to_candidates(cells, places, list.indices);
    for (Index i = 0; i < places.rows(); ++i) matches[i] = {list.indices[i], distances[i]};
  }
  if (!searches || std::ranges::max(matches, {}, &Neighbour::distance).distance == 0) {
    return matches;
  }
  const std::vector<Neighbour> nearest = nearest_candidates(cells, places);
  for (Index i = 0; i < places.rows(); ++i) {
    if (nearest[i].distance < matches[i].distance) matches[i] = nearest[i];
  }
  return matches;
}

/// Each site snaps to a candidate of its own kind.
std::vector<Neighbour> match_by_kind(const Problem& problem, const SiteList& list,
                                     std::optional<double> reach, const std::string& path) {
  const std::vector<Index> kinds = read_site_kinds(problem, path);
  std::vector<Neighbour> matches(kinds.size());
  for (const Index kind : std::set(kinds.begin(), kinds.end())) {
    const Dictionary places = places_of_kind(problem.dictionary, kind);
    std::vector<Neighbour> nearest = match_sites(places, list, true);
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      if (kinds[i] == kind) {
        matches[i] = nearest[i];
      } else {
        nearest[i].distance = 0;
      }
    }
    require_within_reach(places, list, nearest, reach, path);
  }
  return matches;
}

void require_in_domain(const Problem& problem, const SiteList& list, const std::string& origin) {
  if (const auto* sobolev = dynamic_cast<const SobolevSpace*>(&problem.space->signal())) {
    require_inside(sobolev->box(), points_at(list.coordinates), origin);
  }
}

std::vector<PlacedSite> sites_at_matches(const SiteList& list,
                                         const std::vector<Neighbour>& matches, bool snaps) {
  const Matrix by_site = list.coordinates.transposed();
  std::vector<PlacedSite> sites(matches.size());
  for (Index i = 0; i < std::ssize(sites); ++i) {
    sites[i].coordinates.assign(by_site.col(i).begin(), by_site.col(i).end());
    if (!snaps && matches[i].distance > 0) continue;
    sites[i].index = matches[i].index;
    sites[i].snapped = matches[i].distance;
  }
  return sites;
}

std::vector<PlacedSite> sites_at_indices(std::span<const Index> indices) {
  std::vector<PlacedSite> sites(indices.size());
  for (std::size_t i = 0; i < sites.size(); ++i) sites[i].index = indices[i];
  return sites;
}

std::vector<PlacedSite> locate_sites(Settings& job, const Problem& problem, const SiteList& list,
                                     const std::string& origin) {
  const Dictionary& cells = problem.dictionary;
  const auto [snaps, reach] = read_snapping(job, problem);
  if (list.coordinates.empty()) {
    try {
      static_cast<void>(cells.find(list.indices));
    } catch (const InputError& error) {
      throw InputError("{}: {}", origin, error.what());
    }
    return sites_at_indices(list.indices);
  }
  if (problem.labels) {
    return sites_at_matches(list, match_by_kind(problem, list, reach, origin), true);
  }
  const std::vector<Neighbour> matches =
      match_sites(cells, list, snaps || !job.has("dictionary.generate"));
  snaps ? require_within_reach(cells, list, matches, reach, origin)
        : require_in_domain(problem, list, origin);
  return sites_at_matches(list, matches, snaps);
}

std::vector<Index> recorded_campaigns(Comm comm, const std::filesystem::path& path) {
  if (!comm.any(is_results_file(path))) return {};
  const auto wanted = [](const std::string& dataset) { return dataset == "/design/campaign"; };
  return design_values<Index>(read_results(comm, path, wanted), "campaign");
}

}  // namespace

bool known_on_cells_only(const Problem& problem) {
  const Dictionary& cells = problem.dictionary;
  const bool given_by_data = cells.has(Block::kernel) || cells.has(Block::extra) ||
                             (cells.has(Block::basis) && !problem.subspace->costly()) ||
                             (cells.has(Block::noise) && problem.furnishers.empty());
  return given_by_data || problem.space->solves_columns() ||
         dynamic_cast<const IndirectReadings*>(&problem.space->signal()) != nullptr;
}

std::vector<PlacedSite> place_sites(Settings& job, const Problem& problem,
                                    const std::filesystem::path& path) {
  const SiteList list = read_sites(problem.comm(), path, problem.dictionary.geometry());
  const Index count = std::max<Index>(list.coordinates.rows(), std::ssize(list.indices));
  if (count < 1 || count > limits::points) {
    throw InputError("{}: expected 1 to {} points, found {}", path.string(), limits::points, count);
  }
  std::vector<PlacedSite> sites = locate_sites(job, problem, list, path.string());
  const std::vector<Index> campaigns = recorded_campaigns(problem.comm(), path);
  for (Index i = 0; i < count; ++i) {
    if (i < std::ssize(list.names)) sites[i].id = list.names[i];
    if (i < std::ssize(campaigns)) sites[i].campaign = campaigns[i];
  }
  return sites;
}

Points points_of_sites(const Problem& problem, std::span<const PlacedSite> sites) {
  const auto on_cells = std::ranges::count_if(sites, [](const auto& s) { return s.index >= 0; });
  std::vector<Index> indices;
  std::vector<Index> order;
  Matrix off_cells(problem.dictionary.axes(), std::ssize(sites) - on_cells);
  Index off = 0;
  for (const PlacedSite& site : sites) {
    order.push_back(site.index >= 0 ? std::ssize(indices) : on_cells + off);
    if (site.index >= 0) {
      indices.push_back(site.index);
    } else {
      std::ranges::copy(site.coordinates, off_cells.col(off++).begin());
    }
  }
  const Points found = problem.dictionary.find(indices);
  return off == 0 ? found : join(found, problem.points_at(off_cells.transposed())).subset(order);
}

Points recorded_points(const Results& results, const Problem& problem) {
  SiteList list{.indices = design_values<Index>(results, "index")};
  if (known_on_cells_only(problem)) return problem.dictionary.find(list.indices);
  const std::vector<double> values = design_values<double>(results, "points");
  Matrix by_point(problem.dictionary.axes(), std::ssize(list.indices));
  if (values.empty() || values.size() != by_point.values().size()) {
    throw InputError("the design's points do not have the {} axes of {}", by_point.rows(),
                     problem.dictionary.geometry().origin);
  }
  std::ranges::copy(values, by_point.data());
  list.coordinates = by_point.transposed();
  // --set may have changed the dictionary or the domain since the points were chosen.
  require_in_domain(problem, list, "the design");
  return points_of_sites(
      problem, sites_at_matches(list, match_sites(problem.dictionary, list, false), false));
}

}  // namespace sonde
