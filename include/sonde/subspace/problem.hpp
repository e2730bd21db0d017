#pragma once
#include <sonde/subspace/subspace.hpp>

namespace sonde {

/// Where one could measure, in which norm, and what the field is expected to look like.
struct Problem {
  Dictionary dictionary;
  std::shared_ptr<const Space> space;
  std::shared_ptr<const Subspace> subspace;

  [[nodiscard]] Comm comm() const { return dictionary.comm(); }
  [[nodiscard]] Index dimension() const { return subspace->dimension(); }
  /// Points off the dictionary, from an n x D matrix, with the basis tabulated if the
  /// dictionary's is.
  [[nodiscard]] Points points_at(const Matrix& coordinates) const;
};

}  // namespace sonde
