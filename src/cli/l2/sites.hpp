#pragma once
#include <sonde/select/l2/select.hpp>

#include "cli/design.hpp"

/// Points that a least-squares job is given. All is collective.
namespace sonde::l2 {

struct GivenPoints {
  /// The weights are the file's own, or ones.
  Design design;
  bool weighted = false;
  Lineage lineage;
  /// For a design file: how many of its points count as drawn from each of the model's functions.
  std::vector<double> draws;
};

/// From a table or an array of points.
[[nodiscard]] GivenPoints read_listed_points(const Model& model, const std::filesystem::path& path);
/// From the datasets of a design file, which `origin` names.
[[nodiscard]] GivenPoints recorded_design(const Model& model, const Results& results,
                                          const std::string& origin);
/// From either.
[[nodiscard]] GivenPoints read_points(const Model& model, const std::filesystem::path& path);

/// `design.extend`, then `constraints.fixed`.
[[nodiscard]] GivenPoints read_starting_points(Settings& job, const Model& model);

}  // namespace sonde::l2
