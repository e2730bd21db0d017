#include "cli/l2/sites.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <sonde/linalg/dense.hpp>

#include "io/attribute.hpp"
#include "io/dictionary_file.hpp"
#include "io/l2/model.hpp"
#include "io/table.hpp"
#include "io/values.hpp"

namespace sonde::l2 {
namespace {

/// The candidate that stands at each point.
std::vector<Index> indices_at(const Dictionary& candidates, const Matrix& coordinates,
                              const std::string& origin) {
  const Matrix by_point = coordinates.transposed();
  std::multimap<std::vector<double>, Index> wanted;
  for (Index i = 0; i < by_point.cols(); ++i) {
    wanted.emplace(std::vector(by_point.col(i).begin(), by_point.col(i).end()), i);
  }
  std::vector<Index> indices(by_point.cols(), -1);
  std::vector<double> place(candidates.axes());
  for (Index row = 0; row < candidates.rows(); ++row) {
    for (Index k = 0; k < candidates.axes(); ++k) {
      place[k] = candidates.value(Block::coordinates, row, k);
    }
    for (auto [at, end] = wanted.equal_range(place); at != end; ++at) {
      indices[at->second] = candidates.index(row);
    }
  }
  candidates.comm().reduce(indices, MPI_MAX);
  if (const auto lost = std::ranges::find(indices, -1); lost != indices.end()) {
    throw InputError("{}: point {} is no candidate, and this subspace is known on those only",
                     origin, lost - indices.begin() + 1);
  }
  return indices;
}

/// Candidates where indices name them, and otherwise points at the coordinates.
Points locate_points(const Model& model, const Matrix& coordinates, std::span<const Index> indices,
                     const std::string& origin) {
  const bool tabulated = model.candidates && model.candidates->has(Block::basis);
  const bool indexed = model.candidates && !indices.empty() && std::ranges::min(indices) >= 0;
  if (indexed && (coordinates.empty() || tabulated)) return model.candidates->find(indices);
  if (coordinates.empty()) throw InputError("{}: this job needs the points' coordinates", origin);
  if (tabulated) return model.candidates->find(indices_at(*model.candidates, coordinates, origin));
  if (coordinates.cols() != std::ssize(model.axes)) {
    throw InputError("{}: expected points on {} axes, found {}", origin, model.axes.size(),
                     coordinates.cols());
  }
  std::vector<Index> own(coordinates.rows());
  for (Index i = 0; i < coordinates.rows(); ++i) {
    // An index stands only if this job's dictionary has that candidate at the same place.
    const Index row =
        model.candidates && !indices.empty() ? model.candidates->row_of(indices[i]) : -1;
    bool same = row >= 0;
    for (Index k = 0; k < coordinates.cols() && same; ++k) {
      same = model.candidates->value(Block::coordinates, row, k) == coordinates(i, k);
    }
    own[i] = same ? indices[i] : -1 - i;
  }
  model.comm.reduce(own, MPI_MAX);
  Points points(std::move(own));
  points.attach(Block::coordinates, coordinates);
  require_in_support(model, points, origin);
  return points;
}

Index kind_named(const Model& model, std::string_view name, const std::string& place) {
  const auto kind = std::ranges::find(model.measurements, name, &Measurement::name);
  if (kind == model.measurements.end()) {
    throw InputError("{}: space.measurements has no kind \"{}\"", place, name);
  }
  return kind - model.measurements.begin();
}

GivenPoints plain_points(Points points) {
  const Index count = points.rows();
  return {{std::move(points), std::vector<Index>(count), std::vector(count, 1.0)}};
}

void read_own_columns(const Model& model, const TextTable& table, GivenPoints& given) {
  const auto weights = table.find_column("weight");
  const auto kinds = table.find_column("measurement");
  given.weighted = weights.has_value();
  for (Index i = 0; i < given.design.size(); ++i) {
    if (kinds) given.design.kinds[i] = kind_named(model, table.text(i, *kinds), table.place(i));
    if (!weights) continue;
    const double weight = given.design.weights[i] = table.number(i, *weights);
    if (!(weight > 0 && weight < 1e300)) {
      throw InputError("{}: expected a positive weight, found {}", table.place(i, *weights),
                       weight);
    }
  }
}

/// Points of any method but `induced` count as drawn evenly from the functions of their subspace.
std::vector<double> inherited_draws(const Model& model, const Results& results, Index points) {
  const auto recorded = results.datasets.find("/subspace/multi_index");
  if (recorded == results.datasets.end() || model.indices.empty()) return {};
  const std::vector<MultiIndex> earlier = recorded_indices(recorded->second);
  std::vector counts(earlier.size(), 1.0);
  if (results.datasets.contains("/subspace/draws")) {
    counts = std::get<std::vector<double>>(results.datasets.at("/subspace/draws").values);
  }
  std::map<MultiIndex, double> by_index;
  for (std::size_t j = 0; j < earlier.size(); ++j) by_index[earlier[j]] = counts[j];
  std::vector<double> draws;
  draws.reserve(model.indices.size());
  for (const MultiIndex& index : model.indices) draws.push_back(by_index[index]);
  const double total = std::accumulate(draws.begin(), draws.end(), 0.0);
  if (total == 0) return {};
  for (double& count : draws) count = count * static_cast<double>(points) / total;
  return draws;
}

GivenPoints read_fixed(Settings& job, const Model& model) {
  if (job.value("constraints.fixed").as<std::string>() != nullptr) {
    return read_points(model, job.text("constraints.fixed"));
  }
  std::vector<Index> indices;
  for (const double number : job.numbers("constraints.fixed")) {
    if (!model.candidates || number != std::floor(number) || std::abs(number) > 1e15) {
      job.fail("constraints.fixed", "expected a file of points, or indices into a [dictionary]");
    }
    indices.push_back(static_cast<Index>(number));
  }
  return indices.empty() ? GivenPoints() : plain_points(model.candidates->find(indices));
}

}  // namespace

GivenPoints read_listed_points(const Model& model, const std::filesystem::path& path) {
  const SiteList sites = read_sites(model.comm, path, geometry_of(model));
  GivenPoints given =
      plain_points(locate_points(model, sites.coordinates, sites.indices, path.string()));
  given.lineage.ids = sites.names;
  model.comm.agree([&] {
    if (is_text_table(path)) read_own_columns(model, TextTable(path), given);
  });
  return given;
}

GivenPoints recorded_design(const Model& model, const Results& results, const std::string& origin) {
  const DesignKeys keys = design_keys(results, geometry_of(model));
  GivenPoints given = plain_points(locate_points(model, keys.coordinates, keys.indices, origin));
  given.lineage.ids = keys.ids;
  const auto& datasets = results.datasets;
  if (datasets.contains("/design/campaign")) {
    given.lineage.campaigns = std::get<std::vector<Index>>(datasets.at("/design/campaign").values);
  }
  given.weighted = datasets.contains("/design/weight");
  if (given.weighted)
    given.design.weights = std::get<std::vector<double>>(datasets.at("/design/weight").values);
  const auto kinds = datasets.find("/design/measurement");
  for (Index i = 0; i < keys.points(); ++i) {
    const std::string name = kinds == datasets.end()
                                 ? "value"
                                 : std::get<std::vector<std::string>>(kinds->second.values)[i];
    if (model.measurements.size() > 1) given.design.kinds[i] = kind_named(model, name, origin);
  }
  given.draws = inherited_draws(model, results, keys.points());
  return given;
}

GivenPoints read_points(const Model& model, const std::filesystem::path& path) {
  if (!model.comm.any(is_results_file(path))) return read_listed_points(model, path);
  const Results results = read_results(model.comm, path, [](const std::string& name) {
    return name.starts_with("/design/") || name.starts_with("/subspace/");
  });
  if (!results.datasets.contains("/design/id"))
    throw InputError("{}: holds no design", path.string());
  return recorded_design(model, results, path.string());
}

GivenPoints read_starting_points(Settings& job, const Model& model) {
  if (!job.has("design.extend"))
    return job.has("constraints.fixed") ? read_fixed(job, model) : GivenPoints();
  GivenPoints earlier = read_points(model, job.text("design.extend"));
  if (!job.has("constraints.fixed")) return earlier;
  // The job that made the earlier design usually named these too.
  const Matrix known = earlier.design.points.matrix(Block::coordinates).transposed();
  const Matrix fixed = read_fixed(job, model).design.points.matrix(Block::coordinates).transposed();
  for (Index i = 0; i < fixed.cols(); ++i) {
    Index j = 0;
    while (j < known.cols() && !std::ranges::equal(known.col(j), fixed.col(i))) ++j;
    if (j == known.cols()) {
      job.fail("constraints.fixed",
               "point {} is not in design.extend; list all that stay in one of the two", i + 1);
    }
  }
  return earlier;
}

}  // namespace sonde::l2
