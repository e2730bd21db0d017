#include <algorithm>
#include <sonde/space/space.hpp>

namespace sonde {

Matrix kernel_matrix(const KernelColumns& columns, Index readings, const Candidates& rows,
                     Range range) {
  constexpr Index band = 256;
  Matrix kernel(rows.rows() * readings, range.size());
  const TileBuffer values(std::min(band, range.size()));
  for (Index t = 0; t < rows.tiles(); ++t) {
    const Tile tile = rows.tile(t);
    for (Index first = range.begin; first < range.end; first += band) {
      const Range part{first, std::min(first + band, range.end)};
      for (Index reading = 0; reading < readings; ++reading) {
        columns.fill(tile, reading, part, values.data());
        for (Index j = 0; j < part.size(); ++j) {
          double* out = &kernel((tile.first_row() * readings) + reading, first - range.begin + j);
          for (Index i = 0; i < tile.rows(); ++i) out[i * readings] = values[j][i];
        }
      }
    }
  }
  return kernel;
}

Matrix kernel_matrix(const Space& space, const Points& points) {
  return kernel_matrix(*space.columns(points), space.readings(), points,
                       {0, points.rows() * space.readings()});
}

}  // namespace sonde
