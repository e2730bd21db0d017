#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <sonde/dictionary/geometry.hpp>

namespace sonde {

namespace {

SONDE_VECTORISED void place_on_sphere(const double* lon_lat, double* __restrict out) {
  constexpr double radians = std::numbers::pi / 180;
  std::array<double, tile_rows> ring{};
  for (Index i = 0; i < tile_rows; ++i) {
    // Reduced in degrees, which is exact, so that 350 and -10 are the same place.
    column(out, 0)[i] = (lon_lat[i] - (360 * std::floor((lon_lat[i] + 180) / 360))) * radians;
    column(out, 2)[i] = column(lon_lat, 1)[i] * radians;
  }
  sin_cos(column(out, 0), column(out, 1), column(out, 0));
  sin_cos(column(out, 2), column(out, 2), ring.data());
  for (Index i = 0; i < tile_rows; ++i) {
    column(out, 0)[i] *= earth_radius_km * ring[i];
    column(out, 1)[i] *= earth_radius_km * ring[i];
    column(out, 2)[i] *= earth_radius_km;
  }
}

}  // namespace

std::vector<std::string> default_axis_names(Index axes) {
  std::vector<std::string> names(axes);
  for (Index a = 0; a < axes; ++a) {
    names[a] = axes <= 3 ? std::string(1, "xyz"[a]) : fmt::format("x{}", a + 1);
  }
  return names;
}

const double* Embedding::operator()(const Tile& tile) const {
  if (!geographic_) return tile[Block::coordinates];
  place_on_sphere(tile[Block::coordinates], scratch_->data());
  return scratch_->data();
}

Matrix Embedding::operator()(const Points& points) const {
  Matrix positions(width(), points.rows());
  for (Index t = 0; t < points.tiles(); ++t) {
    const Tile tile = points.tile(t);
    const double* values = (*this)(tile);
    for (Index i = 0; i < tile.rows(); ++i) {
      for (Index a = 0; a < width(); ++a) positions(a, tile.first_row() + i) = column(values, a)[i];
    }
  }
  return positions;
}

double Embedding::to_chord(double distance) const {
  if (!geographic_) return distance;
  // Past the antipode the chord goes on growing, so that no place is that far away.
  const double half_angle = distance / (2 * earth_radius_km);
  return half_angle > std::numbers::pi / 2 ? distance : 2 * earth_radius_km * std::sin(half_angle);
}

double Embedding::from_chord(double chord) const {
  if (!geographic_) return chord;
  return 2 * earth_radius_km * std::asin(std::min(1.0, chord / (2 * earth_radius_km)));
}

SONDE_VECTORISED void squared_distances(const double* positions, std::span<const double> centre,
                                        double* __restrict out) {
  for (Index i = 0; i < tile_rows; ++i) out[i] = 0;
  for (const double target : centre) {
    for (Index i = 0; i < tile_rows; ++i)
      out[i] += (positions[i] - target) * (positions[i] - target);
    positions += tile_rows;
  }
}

SONDE_VECTORISED NearestCentres nearest_centres(const double* positions, const Matrix& centres) {
  NearestCentres nearest{};
  nearest.squared_distance.fill(INFINITY);
  for (Index j = 0; j < centres.cols(); ++j) {
    std::array<double, tile_rows> distances;
    squared_distances(positions, centres.col(j), distances.data());
    for (Index i = 0; i < tile_rows; ++i) {
      const bool nearer = distances[i] < nearest.squared_distance[i];
      nearest.centre[i] = nearer ? j : nearest.centre[i];
      nearest.squared_distance[i] = nearer ? distances[i] : nearest.squared_distance[i];
    }
  }
  return nearest;
}

}  // namespace sonde
