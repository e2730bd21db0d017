#include <algorithm>
#include <sonde/space/noise.hpp>

#include "subspace/sensor_parts.hpp"

namespace sonde {
namespace {

Index readings_of_kind(const SensorKind& kind, const Problem& mesh) {
  if (kind.gradient) return 1 + mesh.dictionary.axes();
  return kind.functionals.empty() ? mesh.space->readings() : std::ssize(kind.functionals);
}

/// Points off the dictionary count as the first kind.
Index kind_of_sensor(Index index, Index kinds) { return index < 0 ? 0 : index % kinds; }

/// Gives each sensor the row of `values` that belongs to its kind.
void attach_by_kind(Problem& problem, Block block, const Matrix& values) {
  const auto attach = [block, values](Candidates& sensors) {
    const auto fill = [sensors, values](Index number, double* out) {
      const Tile tile = sensors.tile(number);
      for (Index i = 0; i < tile_rows; ++i) {
        const Index kind = i < tile.rows() ? kind_of_sensor(tile.index(i), values.rows()) : 0;
        for (Index j = 0; j < values.cols(); ++j) column(out, j)[i] = values(kind, j);
      }
    };
    sensors.attach(block, computed_block(values.cols(), fill));
  };
  attach(problem.dictionary);
  problem.furnishers.emplace_back(attach);
}

/// kinds x readings, or empty if no kind has noise.
Matrix noise_variances(const std::vector<SensorKind>& kinds, const std::vector<Index>& readings) {
  Matrix variances(std::ssize(kinds), std::ranges::max(readings));
  for (Index k = 0; k < variances.rows(); ++k) {
    const std::vector<double>& noise = kinds[k].noise;
    if (noise.size() > 1 && std::ssize(noise) != readings[k]) {
      throw InputError(
          "the noise of \"{}\" has {} values; expected 1, or one for each of its {} "
          "readings",
          kinds[k].name, noise.size(), readings[k]);
    }
    for (Index a = 0; a < readings[k] && !noise.empty(); ++a) {
      const double deviation = noise[noise.size() > 1 ? a : 0];
      variances(k, a) = deviation * deviation;
    }
  }
  return std::ranges::max(variances.values()) > 0 ? variances : Matrix();
}

Problem with_readings(const Problem& mesh, std::vector<SensorKind> kinds,
                      const std::vector<Index>& readings, double memory) {
  const bool gradients = std::ranges::any_of(kinds, &SensorKind::gradient);
  const bool functionals = std::ranges::any_of(
      kinds, [](const SensorKind& kind) { return kind.radius > 0 || !kind.functionals.empty(); });
  if (gradients && functionals) {
    throw InputError("gradients do not mix with a radius or a matrix in one design");
  }
  if ((gradients || functionals) && mesh.space->readings() > 1) {
    throw InputError("a radius, a matrix or a gradient needs a field of one variable");
  }
  if (functionals) return with_functionals(mesh, std::move(kinds), memory);
  const Problem sites = gradients ? with_gradients(mesh) : mesh;
  return kinds.size() > 1 ? with_kinds(sites, readings) : sites;
}

auto kind_labels(std::vector<std::string> names) {
  return [names = std::move(names)](const Points& points) {
    std::map<std::string, std::vector<std::string>> labels;
    for (Index i = 0; i < points.rows(); ++i) {
      const Index index = points.index(i);
      labels["cell"].push_back(std::to_string(index < 0 ? -1 : index / std::ssize(names)));
      labels["kind"].push_back(names[kind_of_sensor(index, std::ssize(names))]);
    }
    return labels;
  };
}

}  // namespace

Geometry with_kind_axis(Geometry sites, Index kinds) {
  if (kinds == 1) return sites;
  sites.dimension_names.resize(sites.shape.size());
  sites.shape.push_back(kinds);
  sites.dimension_names.emplace_back("kind");
  return sites;
}

Problem with_sensors(const Problem& mesh, std::vector<SensorKind> kinds, double memory) {
  std::vector<std::string> names;
  std::vector<Index> readings;
  Matrix costs(std::ssize(kinds), 1);
  for (const SensorKind& kind : kinds) {
    costs(std::ssize(names), 0) = kind.cost;
    names.push_back(kind.name);
    readings.push_back(readings_of_kind(kind, mesh));
  }
  const Matrix variances = noise_variances(kinds, readings);

  Problem problem = with_readings(mesh, std::move(kinds), readings, memory);
  problem.furnishers = mesh.furnishers;
  if (std::ranges::any_of(costs.values(), [](double cost) { return cost != 1; })) {
    attach_by_kind(problem, Block::cost, costs);
  }
  if (!variances.empty()) {
    attach_by_kind(problem, Block::noise, variances);
    problem.space = with_noise(problem.space, variances(0, 0));
  }
  if (names.size() > 1) problem.labels = kind_labels(std::move(names));
  return problem;
}

}  // namespace sonde
