#pragma once
#include <filesystem>
#include <sonde/dictionary/dictionary.hpp>

#include "io/sparse_file.hpp"

/// Sparse matrices that act on a dictionary's cells. A file has a column for each usable cell, or
/// for each cell of the user's array. Collective; only rank 0's result has rows, with one column
/// for each usable cell.
namespace sonde {

/// The rows and columns of masked cells are dropped, which sets the field there to 0.
/// Throws InputError unless the matrix is square, finite, symmetric and has a positive diagonal.
[[nodiscard]] SparseRows checked_gram_matrix(const SparseFile& on_root, const Dictionary& cells,
                                             const std::string& origin);
[[nodiscard]] SparseRows read_gram_matrix(const std::filesystem::path& path,
                                          const Dictionary& cells);

/// Throws InputError for a row that reads a masked cell.
[[nodiscard]] SparseRows read_functionals(const std::filesystem::path& path,
                                          const Dictionary& cells);

}  // namespace sonde
