#pragma once
#include <functional>
#include <sonde/dictionary/dictionary.hpp>
#include <sonde/linalg/sparse.hpp>

/// A dictionary as a mesh. A cell's position counts the cells before it, on all ranks; it is its
/// index unless cells are masked. All is collective.
namespace sonde {

using VectorMap = std::function<std::vector<double>(std::span<const double>)>;

/// Applies `map` to each column of `vectors`, which have one value a cell. It gives `readings`
/// values for each of this rank's `rows`; reading a of column j becomes column a * width + j.
[[nodiscard]] std::shared_ptr<TileArray> map_columns(const Dictionary& cells,
                                                     const TileSource& vectors, Index rows,
                                                     Index readings, const VectorMap& map);

/// Copies of the cells at the ascending `positions`, which each rank chooses for itself.
[[nodiscard]] Points fetch_cells(const Dictionary& cells, std::vector<Index> positions);

/// For each of this rank's cells, the weights of the mean over the cells within `radius`, by
/// position. A positive `pitch` leaves the rows empty for all but one cell in each box of that
/// side. Throws InputError if they would take more than `memory` bytes a rank.
[[nodiscard]] SparseRows local_averages(const Dictionary& cells, double radius, double pitch,
                                        double memory);

}  // namespace sonde
