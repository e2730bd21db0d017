#pragma once
#include <filesystem>
#include <optional>
#include <sonde/linalg/matrix.hpp>
#include <string>
#include <vector>

#include "io/results.hpp"

/// What the user measured at a design's points. docs/fit.md lists the layouts.
namespace sonde {

/// What tells a design's points apart in a file of values.
struct DesignKeys {
  std::vector<std::string> ids;
  std::vector<Index> indices;  ///< Negative off the dictionary.
  Matrix coordinates;          ///< n x D; may be empty.
  std::vector<std::string> axis_names;
  bool geographic = false;
  /// What else `show --csv` lists for each point, which is never a value.
  std::vector<std::string> columns;
  /// A name for each reading of a site. Empty means one reading.
  std::vector<std::string> readings;
  /// The dictionary's own shape. If given, an array of whole fields is read at `indices`.
  std::vector<Index> shape;

  [[nodiscard]] Index points() const { return static_cast<Index>(ids.size()); }
  [[nodiscard]] Index readings_each() const {
    return readings.empty() ? 1 : static_cast<Index>(readings.size());
  }
};

/// From the datasets of /design. `readings` and `shape` are left to the caller.
[[nodiscard]] DesignKeys design_keys(const Results& design, const Geometry& geometry);

struct ValueFiles {
  std::vector<std::filesystem::path> paths;
  /// The columns or variables to read; empty means all that hold values.
  std::vector<std::string> variables;
  /// What one row is: "points" or "fields". Empty leaves it to the file.
  std::string layout;
  /// A further value that means no reading.
  std::optional<double> missing;
};

struct Values {
  /// (n m) x fields, with reading a of point i in row i m + a, and NaN for a gap.
  Matrix readings;
  /// For each field, its column's name or its row's date, or else its number from 0.
  std::vector<std::string> labels;
  /// Remarks for the summary, such as a column that was passed over.
  std::vector<std::string> notes;

  [[nodiscard]] Index fields() const { return readings.cols(); }
};

/// Collective; the same on every rank. Throws InputError, naming the file and the row or id, if
/// the files do not match the design.
[[nodiscard]] Values read_values(Comm comm, const ValueFiles& files, const DesignKeys& design);

}  // namespace sonde
