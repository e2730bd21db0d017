#pragma once
#include <filesystem>
#include <sonde/linalg/sparse.hpp>

namespace sonde {

/// A matrix as its file lists it, with both triangles of a symmetric one. Indices count from 0.
struct SparseFile {
  Index rows = 0;
  Index cols = 0;
  std::vector<SparseEntry> entries;
};

/// Reads Matrix Market, or PETSc's binary format with indices of either width. Not collective;
/// each failure is an InputError that names the file.
[[nodiscard]] SparseFile read_sparse(const std::filesystem::path& path);

}  // namespace sonde
