#pragma once
#include <sonde/subspace/expansion.hpp>

namespace sonde {

/// Collective. The dictionary's measure on at most `count` of its candidates, the same on any rank
/// count: all that have weight if there are no more, and otherwise a stratified draw by weight.
[[nodiscard]] Landmarks measure_sample(const Dictionary& dictionary, Index count);

/// At most `count` well-spread points of `fine`, each with the weight of those nearest to it.
[[nodiscard]] Landmarks coarsened(const Landmarks& fine, const Embedding& embedding, Index count);

}  // namespace sonde
