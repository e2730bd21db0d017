#pragma once
#include <filesystem>
#include <functional>
#include <map>
#include <sonde/dictionary/dictionary.hpp>
#include <string>
#include <variant>
#include <vector>

namespace sonde {

inline constexpr Index format_version = 1;

/// Flags are stored as int8.
using Attribute = std::variant<double, Index, bool, std::string>;
using Attributes = std::map<std::string, Attribute>;

/// An array in C order, which rank 0 writes. A one-dimensional dataset named like its axis becomes
/// that axis's dimension scale; other axes get a scale that counts from 0. An axis whose name is
/// taken by another array gets the suffix "_index".
struct Dataset {
  std::vector<std::string> axes;
  std::vector<Index> shape;
  std::variant<std::vector<double>, std::vector<Index>, std::vector<std::int8_t>,
               std::vector<std::string>>
      values;
  Attributes attributes;
};

/// Fields on a dictionary's own shape, NaN where it has no candidate. They are computed while they
/// are written, each rank its part, and are never held whole.
struct FieldSet {
  Dictionary dictionary;
  /// The name of the leading axis, which has `count` entries. Empty for one field with no such
  /// axis.
  std::string axis;
  Index count = 1;
  /// Not collective. Column j of `out` is field `fields.begin + j` on the tile.
  std::function<void(const Tile& tile, Range fields, double* out)> fill;
  Attributes attributes;
};

/// The content of a results file, by HDF5 path.
struct Results {
  std::map<std::string, Attributes> groups;  ///< "/" is the root.
  std::map<std::string, Dataset> datasets;
  std::map<std::string, FieldSet> fields;

  /// Adds a one-dimensional dataset.
  template <class T>
  void put(const std::string& path, const std::string& axis, std::vector<T> values) {
    const auto size = static_cast<Index>(values.size());
    datasets[path] = {{axis}, {size}, std::move(values), {}};
  }
  /// Adds a matrix as rows x cols.
  void put(const std::string& path, const std::string& row_axis, const std::string& col_axis,
           const Matrix& matrix);
};

/// Collective. The file appears whole or not at all. Throws InputError if it cannot be written.
/// The root gets the attribute `format_version`. Axes are shared within a group, not beyond it.
void write_results(Comm comm, const std::filesystem::path& path, const Results& results);

/// Collective. Every attribute, and the datasets that `wanted` accepts, on every rank.
/// No `wanted` accepts all. Fields come back as datasets, whole; open_arrays reads them in parts.
/// Throws InputError unless this release can read the file.
[[nodiscard]] Results read_results(Comm comm, const std::filesystem::path& path,
                                   const std::function<bool(const std::string&)>& wanted = {});

/// Not collective. Whether the file opens, and sonde wrote it.
[[nodiscard]] bool is_results_file(const std::filesystem::path& path);

}  // namespace sonde
