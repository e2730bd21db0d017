#include <algorithm>
#include <array>

#include "cli/fit.hpp"
#include "io/dictionary_file.hpp"
#include "io/problem.hpp"
#include "io/table.hpp"

namespace sonde {
namespace {

constexpr std::array estimator_names{"pbdw", "projection", "interpolation"};

}  // namespace

Values read_call_values(Invocation& call, const DesignKeys& design) {
  const Arguments& given = call.arguments;
  Values values =
      read_values(call.comm, {given.values, given.variables, given.layout, given.missing}, design);
  for (const std::string& note : values.notes) call.monitor.note(note);
  return values;
}

Dictionary read_call_places(Invocation& call, const Geometry& geometry) {
  const std::filesystem::path& path = call.arguments.at;
  const Matrix coordinates = read_sites(call.comm, path, geometry).coordinates;
  if (coordinates.empty()) throw InputError("{}: --at needs coordinates", path.string());
  return distribute(call.comm, coordinates,
                    {.axis_names = geometry.axis_names,
                     .geographic = geometry.geographic,
                     .shape = {coordinates.rows()},
                     .origin = path.string()});
}

Estimator read_estimator(const Arguments& arguments, Estimator fallback) {
  if (arguments.estimator.empty()) return fallback;
  Settings option{{"--estimator", arguments.estimator}};
  option.set_origin("fit");
  const std::string name =
      option.choice("--estimator", {estimator_names.begin(), estimator_names.end()});
  return static_cast<Estimator>(std::ranges::find(estimator_names, name) - estimator_names.begin());
}

std::string estimator_name(Estimator estimator) {
  return estimator_names.at(static_cast<std::size_t>(estimator));
}

void record_values(Results& results, const Results& design, const Values& values) {
  for (const char* path : {"/design/id", "/design/index", "/design/points", "/design/axis"}) {
    if (design.datasets.contains(path)) results.datasets[path] = design.datasets.at(path);
  }
  results.put("/fit/label", "sample", values.labels);
  const Index points = design.datasets.at("/design/id").shape.front();
  const std::span readings = values.readings.values();
  Dataset table{{"sample", "point"},
                {values.fields(), points},
                std::vector(readings.begin(), readings.end())};
  if (values.readings.rows() > points) {
    table.axes.emplace_back("reading");
    table.shape.push_back(values.readings.rows() / points);
  }
  results.datasets["/readings/values"] = std::move(table);
}

void record_places(Results& results, const Dictionary& places, bool generated) {
  const Geometry& geometry = places.geometry();
  const auto scales = std::ranges::count_if(geometry.grid_coordinates, [](const auto& coordinate) {
    return coordinate.dimensions == std::vector{coordinate.name};
  });
  const bool plain_grid = scales == std::ssize(geometry.shape) && scales == places.axes();
  if (plain_grid || places.axes() == 0 || (places.axes() > 3 && !generated)) return;
  results.put("/fit/axis", "axis", geometry.axis_names);
  results.fields["/fit/points"] = {
      places, "axis", places.axes(), [](const Tile& tile, Range axes, double* out) {
        std::copy_n(column(tile[Block::coordinates], axes.begin), axes.size() * tile_rows, out);
      }};
}

void record_fit(Results& results, const Fit& fit) {
  results.put("/fit/coefficients", "sample", "mode", fit.coefficients.transposed());
  results.put("/fit/misfit", "sample", fit.misfit);
  std::vector<double> mus;
  mus.reserve(fit.pattern_of.size());
  for (const Index pattern : fit.pattern_of) mus.push_back(fit.patterns[pattern].mu);
  results.put("/fit/mu", "sample", std::move(mus));
}

}  // namespace sonde
