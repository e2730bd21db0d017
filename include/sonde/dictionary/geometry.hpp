#pragma once
#include <map>
#include <sonde/dictionary/candidates.hpp>
#include <string>
#include <vector>

namespace sonde {

inline constexpr double earth_radius_km = 6371.0088;

struct Interval {
  double low;
  double high;
};
using Box = std::vector<Interval>;

/// A variable that labels the user's array, such as its latitudes; results copy it.
struct GridCoordinate {
  std::string name;
  std::vector<std::string> dimensions;
  std::vector<double> values;
  std::map<std::string, std::string> attributes;
};

/// What a dictionary's coordinates mean, and how the user's array is laid out.
struct Geometry {
  std::vector<std::string> axis_names;
  /// The coordinates are (lon, lat) in degrees, and distances are in km.
  bool geographic = false;
  /// The user's array, masked cells included: {N} for a table of points.
  std::vector<Index> shape;
  std::vector<std::string> dimension_names;
  std::vector<GridCoordinate> grid_coordinates;
  /// Where the candidates came from, for messages.
  std::string origin;
};

/// x, y, z up to three axes; x1, x2, ... beyond.
[[nodiscard]] std::vector<std::string> default_axis_names(Index axes);

/// Maps coordinates to positions whose Euclidean distances are the ones that matter: the
/// coordinates themselves, or for (lon, lat) three axes in km, which gives chordal distance.
class Embedding {
 public:
  Embedding(Index axes, bool geographic) : axes_(axes), geographic_(geographic) {}
  [[nodiscard]] bool geographic() const { return geographic_; }
  [[nodiscard]] Index width() const { return geographic_ ? 3 : axes_; }
  /// The values last until the next call.
  [[nodiscard]] const double* operator()(const Tile& tile) const;
  /// width x n: one column a point.
  [[nodiscard]] Matrix operator()(const Points& points) const;
  /// Between the distance that users mean (along the surface) and the straight one.
  [[nodiscard]] double to_chord(double distance) const;
  [[nodiscard]] double from_chord(double chord) const;

 private:
  Index axes_;
  bool geographic_;
  std::shared_ptr<TileBuffer> scratch_ = std::make_shared<TileBuffer>(3);
};

/// out = the squared distance from each row of `positions` to `centre`.
void squared_distances(const double* positions, std::span<const double> centre, double* out);

/// For each row of a tile of positions, the first of the nearest columns of `centres`.
struct NearestCentres {
  std::array<Index, tile_rows> centre;
  std::array<double, tile_rows> squared_distance;
};
[[nodiscard]] NearestCentres nearest_centres(const double* positions, const Matrix& centres);

}  // namespace sonde
