#pragma once
#include <functional>
#include <sonde/dictionary/dictionary.hpp>

#include "io/array.hpp"

/// Where the cells of a user's array lie, and how their values become blocks of a dictionary.
/// Only what takes a Comm is collective: call the rest inside Comm::agree.
namespace sonde {

/// `width` values for each cell, read when they are asked for.
struct CellValues {
  Index width = 0;
  /// Fills `out` cell after cell, for a range of flat indices.
  std::function<void(Range cells, std::span<double> out)> read;
  /// Where a value stands in its file, for messages.
  std::function<std::string(Index cell, Index col)> place;
};

struct Cells {
  Geometry geometry;
  /// One value for each of the geometry's axes; (lon, lat) where it is geographic.
  CellValues coordinates;
  /// Proportional to the cells' areas on a grid of longitude and latitude. Else its width is 0.
  CellValues area;
  /// False if the file gives no coordinates, so that they are positions in the array.
  bool located = true;
};

/// The cells that `dimensions` (ascending positions) of the variable span. Their coordinates are
/// rectilinear or curvilinear, as the file says. Values of a GridCoordinate that has one a cell are
/// loaded only with `whole_coordinates`; results need those on rank 0 alone.
[[nodiscard]] Cells grid_cells(const ArrayFile& file, const std::string& variable,
                               const std::vector<Index>& dimensions, bool whole_coordinates);

/// Whether the file marks that dimension of the variable as time, by name, units or axis.
[[nodiscard]] bool is_time_dimension(const ArrayFile& file, const std::string& variable,
                                     Index dimension);

/// Whether the variable is a field on a grid, whose rows would pass for points with many axes.
[[nodiscard]] bool is_gridded(const ArrayFile& file, const std::string& variable);

/// Where a table of points keeps its coordinates: in lon and lat; in x, y, z and t; in x1, x2, ...;
/// in all numeric columns but ids, weights, costs and `ignored`; or else in its only array, "".
[[nodiscard]] std::vector<std::string> coordinate_names(
    const ArrayFile& file, const std::vector<std::string>& ignored = {});

/// The rows of a table of points. `names` is one N x D variable, or one column or variable for each
/// axis; none means coordinate_names. `geographic` overrules what the names suggest.
[[nodiscard]] Cells table_cells(const ArrayFile& file, std::vector<std::string> names = {},
                                std::optional<bool> geographic = {});

/// Takes the two axes as (lon, lat) in degrees, or as plain numbers.
void declare_geographic(Geometry& geometry, bool geographic);

/// False for NaN, and for an angle that no longitude or latitude has.
[[nodiscard]] bool is_coordinate(const Geometry& geometry, Index axis, double value);
[[noreturn]] void refuse_coordinate(const Geometry& geometry, Index axis, double value,
                                    const std::string& place);

/// A variable's value at each cell, repeated along the dimensions that it lacks.
[[nodiscard]] CellValues cell_values(const std::shared_ptr<const Array>& array,
                                     const Geometry& geometry);
/// Whether cell_values takes the array.
[[nodiscard]] bool fits_cells(const Array& array, const Geometry& geometry);
/// The parts' values next to each other.
[[nodiscard]] CellValues side_by_side(std::vector<CellValues> parts);

/// The values of candidates with ascending indices, read in slabs whenever a tile is asked for.
[[nodiscard]] std::shared_ptr<const TileSource> cell_block(CellValues values, Candidates local);

/// Throws InputError if it finds fault with a tile's values.
using TileCheck = std::function<void(const Tile& tile, const double* values)>;

/// Collective. Reads and checks every tile once, so that a bad value is an error on all ranks. The
/// block is kept in memory if it takes at most `memory` bytes a rank.
[[nodiscard]] std::shared_ptr<const TileSource> checked_block(
    Comm comm, const Candidates& local, std::shared_ptr<const TileSource> block, double memory,
    const TileCheck& check = {});

/// Collective. The candidates' coordinates as a checked block. NaN, and a latitude past 90 degrees,
/// are errors that name the row.
[[nodiscard]] std::shared_ptr<const TileSource> coordinate_block(Comm comm, const Cells& cells,
                                                                 const Candidates& local,
                                                                 double memory);

/// Collective. The same ascending indices, spread over the ranks evenly, or as `share` says.
[[nodiscard]] std::vector<Index> rebalanced(Comm comm, std::vector<Index> indices,
                                            Range (*share)(Comm comm, Index total) = nullptr);

}  // namespace sonde
