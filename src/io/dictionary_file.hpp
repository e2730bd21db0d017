#pragma once
#include <filesystem>
#include <sonde/dictionary/dictionary.hpp>
#include <sonde/parallel/settings.hpp>
#include <string>
#include <vector>

/// Candidates from the user's files. All is collective.
namespace sonde {

/// The dictionary that `dictionary.file` describes, with `variable`, `grid`, `where` and `weights`,
/// evenly spread over the ranks. Coordinates that would take more than `memory` bytes a rank stay
/// in the file, and are read in slabs.
[[nodiscard]] Dictionary read_dictionary(Comm comm, Settings& job, double memory);

/// The job's `key`, which is a number or a formula, for each candidate. The formula's names are the
/// axes and the variables or columns of `dictionary.file` (or else of the snapshots' file).
[[nodiscard]] std::shared_ptr<const TileSource> formula_block(Settings& job, const std::string& key,
                                                              const Dictionary& dictionary);

/// Points that a user lists: existing sensors, or a design to certify.
struct SiteList {
  Matrix coordinates;              ///< n x D in the order of the geometry's axes; may be empty.
  std::vector<Index> indices;      ///< From an `index` column or a design file; may be empty.
  std::vector<std::string> names;  ///< From a `name` or `id` column; may be empty.
};
/// From a table, an array or a results file of sonde, on every rank.
[[nodiscard]] SiteList read_sites(Comm comm, const std::filesystem::path& path,
                                  const Geometry& geometry);

}  // namespace sonde
