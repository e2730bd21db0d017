#include "io/mesh_matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/parallel/parcels.hpp>
#include <sonde/parallel/petsc.hpp>

namespace sonde {
namespace {

/// On rank 0: the position of the cell that each column of a file stands for.
class CellNumbering {
 public:
  explicit CellNumbering(const Dictionary& cells)
      : cells_(cells),
        stored_(std::reduce(cells.geometry().shape.begin(), cells.geometry().shape.end(), Index{1},
                            std::multiplies())) {
    if (stored_ == cells.size()) return;
    std::vector<Index> own(cells.rows());
    for (Index row = 0; row < cells.rows(); ++row) own[row] = cells.index(row);
    usable_ = gather_to_root(cells.comm(), std::move(own));
  }

  [[nodiscard]] Index usable() const { return cells_.size(); }

  /// -1 for a masked cell. Throws InputError if the file's columns do not match the cells.
  [[nodiscard]] std::vector<Index> positions(const SparseFile& file,
                                             const std::string& origin) const {
    if (file.cols != cells_.size() && file.cols != stored_) {
      throw InputError(
          "{}: the matrix has the wrong size: expected {} columns, one for each cell of {}{}, "
          "found {} x {}",
          origin, stored_, cells_.geometry().origin,
          usable_.empty() ? "" : fmt::format(", or {} for the usable ones", cells_.size()),
          file.rows, file.cols);
    }
    std::vector<Index> positions(file.cols, -1);
    for (Index k = 0; k < cells_.size(); ++k) {
      positions[file.cols == cells_.size() ? k : usable_[k]] = k;
    }
    return positions;
  }

 private:
  const Dictionary& cells_;
  Index stored_;
  std::vector<Index> usable_;
};

double sparse_entry_at(const SparseRows& matrix, Index row, Index col) {
  const std::span<const Index> columns = matrix.columns_of(row);
  const auto found = std::ranges::lower_bound(columns, col);
  return found != columns.end() && *found == col ? matrix.values_of(row)[found - columns.begin()]
                                                 : 0;
}

/// Checks the entries among usable cells, and says whether they are symmetric to the last bit.
bool check_gram_entries(const SparseRows& matrix, const std::vector<Index>& positions,
                        const std::string& origin) {
  std::vector<double> scales(matrix.rows());
  for (Index row = 0; row < matrix.rows(); ++row) {
    const double diagonal = sparse_entry_at(matrix, row, row);
    if (positions[row] >= 0 && diagonal <= 0) {
      throw InputError(
          "{}: the matrix is not positive definite: its diagonal is {} in row {}, counting from 1",
          origin, diagonal, row + 1);
    }
    scales[row] = std::sqrt(std::abs(diagonal));
  }
  // Files in single precision, or printed with six digits, must pass.
  constexpr double tolerance = 1e-5;
  bool exact = true;
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (Index k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
      const Index col = matrix.columns[k];
      if (positions[row] < 0 || positions[col] < 0) continue;
      if (!std::isfinite(matrix.values[k])) {
        throw InputError("{}: entry ({}, {}), counting from 1, is {}", origin, row + 1, col + 1,
                         matrix.values[k]);
      }
      const double mirrored = sparse_entry_at(matrix, col, row);
      exact = exact && mirrored == matrix.values[k];
      if (std::abs(mirrored - matrix.values[k]) > tolerance * scales[row] * scales[col]) {
        throw InputError(
            "{0}: the matrix is not symmetric: entry ({1}, {2}), counting from 1, is {3} and entry "
            "({2}, {1}) is {4}; give both triangles, and clear boundary columns with their rows",
            origin, row + 1, col + 1, matrix.values[k], mirrored);
      }
    }
  }
  return exact;
}

SparseRows gram_on_cells(const SparseFile& file, const CellNumbering& numbering,
                         const std::string& origin) {
  if (file.rows != file.cols) {
    throw InputError("{}: the matrix has the wrong size: expected a square one, found {} x {}",
                     origin, file.rows, file.cols);
  }
  const std::vector<Index> positions = numbering.positions(file, origin);
  const Index cells = numbering.usable();
  SparseRows matrix = compress_entries(file.rows, file.entries);
  if (check_gram_entries(matrix, positions, origin) && file.rows == cells) return matrix;

  // The symmetric part gives the very same norm.
  std::vector<SparseEntry> halves;
  for (const auto& [row, col, value] : file.entries) {
    if (positions[row] < 0 || positions[col] < 0) continue;
    halves.push_back({positions[row], positions[col], value / 2});
    halves.push_back({positions[col], positions[row], value / 2});
  }
  return compress_entries(cells, halves);
}

SparseRows functionals_on_cells(const SparseFile& file, const CellNumbering& numbering,
                                const std::string& origin) {
  const std::vector<Index> positions = numbering.positions(file, origin);
  if (file.entries.empty() || file.rows > 100 * (file.cols + std::ssize(file.entries))) {
    throw InputError("{}: the matrix has {} rows and only {} entries", origin, file.rows,
                     file.entries.size());
  }
  SparseRows matrix = compress_entries(file.rows, file.entries);
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (Index& col : std::span(matrix.columns).subspan(matrix.starts[row], matrix.length(row))) {
      if (positions[col] < 0) {
        throw InputError("{}: row {} reads the masked cell in column {}, counting from 1", origin,
                         row + 1, col + 1);
      }
      col = positions[col];
    }
  }
  return matrix;
}

SparseFile read_on_root(const std::filesystem::path& path, Comm comm) {
  const LogEvent event("ReadMatrix");
  SparseFile file;
  comm.agree([&] {
    if (comm.is_root()) file = read_sparse(path);
  });
  return file;
}

SparseRows convert_on_root(const SparseFile& file, const Dictionary& cells,
                           const std::string& origin, decltype(gram_on_cells) convert) {
  const LogEvent event("CheckMatrix");
  const CellNumbering numbering(cells);
  SparseRows matrix;
  cells.comm().agree([&] {
    if (cells.comm().is_root()) matrix = convert(file, numbering, origin);
  });
  return matrix;
}

}  // namespace

SparseRows checked_gram_matrix(const SparseFile& on_root, const Dictionary& cells,
                               const std::string& origin) {
  return convert_on_root(on_root, cells, origin, gram_on_cells);
}

SparseRows read_gram_matrix(const std::filesystem::path& path, const Dictionary& cells) {
  return checked_gram_matrix(read_on_root(path, cells.comm()), cells, path.string());
}

SparseRows read_functionals(const std::filesystem::path& path, const Dictionary& cells) {
  return convert_on_root(read_on_root(path, cells.comm()), cells, path.string(),
                         functionals_on_cells);
}

}  // namespace sonde
