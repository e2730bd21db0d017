#pragma once
#include <functional>
#include <map>
#include <sonde/subspace/subspace.hpp>
#include <string>

namespace sonde {

/// Where one could measure, in which norm, and what the field is expected to look like.
struct Problem {
  Dictionary dictionary;
  std::shared_ptr<const Space> space;
  std::shared_ptr<const Subspace> subspace;
  /// If set, further columns that describe chosen points, such as their kind of sensor.
  std::function<std::map<std::string, std::vector<std::string>>(const Points&)> labels;
  /// Each attaches to points off the dictionary a block that the space needs, such as their noise.
  std::vector<std::function<void(Points&)>> furnishers;

  [[nodiscard]] Comm comm() const { return dictionary.comm(); }
  [[nodiscard]] Index dimension() const { return subspace->dimension(); }
  /// Points off the dictionary, from an n x D matrix, with the basis tabulated if the
  /// dictionary's is.
  [[nodiscard]] Points points_at(const Matrix& coordinates) const;
};

}  // namespace sonde
