#include <algorithm>
#include <array>

#include "cli/fit.hpp"
#include "io/cells.hpp"
#include "io/dictionary_file.hpp"
#include "io/problem.hpp"
#include "io/table.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

constexpr std::array estimator_names{"pbdw", "projection", "interpolation"};

/// The file as a dictionary: its first gridded variable, or the variables named like the axes, or
/// else its table of points.
Settings source_of_places(const std::string& path, const Geometry& geometry) {
  Settings source{{"dictionary.file", path}};
  source.set_origin("--at");
  const auto file = open_arrays(path);
  const auto& axes = geometry.axis_names;
  const auto variables = file->data_variables();
  const auto grid = std::ranges::find_if(
      variables, [&](const std::string& name) { return is_gridded(*file, name); });
  if (grid != variables.end()) {
    source.set("dictionary.grid", *grid);
    return source;
  }
  source.set("dictionary.geographic", geometry.geographic);
  if (std::ranges::all_of(axes, [&](const auto& axis) { return file->find(axis).has_value(); })) {
    source.set("dictionary.variable", Value::List(axes.begin(), axes.end()));
  }
  source.set("dictionary.axes", Index{std::ssize(axes)});
  return source;
}

/// Each rank reads its own part, so there may be as many places as in a dictionary.
Dictionary read_array_of_places(Invocation& call, const Geometry& geometry) {
  const std::string path = call.arguments.at.string();
  Settings source;
  call.comm.agree([&] { source = source_of_places(path, geometry); });
  const Dictionary places = read_dictionary(call.comm, source, read_memory(call.comm, call.job));
  const auto& found = places.geometry().axis_names;
  if (found.size() != geometry.axis_names.size() ||
      (source.has("dictionary.grid") && found != geometry.axis_names)) {
    throw InputError("{}: expected the coordinates {}, found {}", path,
                     list_words(geometry.axis_names), list_words(found));
  }
  Geometry named = places.geometry();
  named.axis_names = geometry.axis_names;
  return {call.comm, places, std::move(named)};
}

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
  bool is_array = false;
  call.comm.agree([&] { is_array = !is_text_table(path) && !is_results_file(path); });
  if (is_array) return read_array_of_places(call, geometry);
  const Matrix coordinates = read_sites(call.comm, path, geometry).coordinates;
  if (coordinates.empty()) throw InputError("{}: --at needs coordinates", path.string());
  return distribute(call.comm, coordinates,
                    {.axis_names = geometry.axis_names,
                     .geographic = geometry.geographic,
                     .shape = {coordinates.rows()},
                     .dimension_names = {"place"},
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
