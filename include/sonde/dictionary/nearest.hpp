#pragma once
#include <sonde/dictionary/dictionary.hpp>

/// From places to candidates. All is collective, and distances are those of Embedding::from_chord.
namespace sonde {

struct Neighbour {
  Index index;
  double distance;
};

/// For each place the nearest candidate; of several, the one with the lowest index.
[[nodiscard]] std::vector<Neighbour> nearest_candidates(const Dictionary& dictionary,
                                                        const Points& places);

/// From place i to the candidate with `indices[i]`; infinite if there is none.
[[nodiscard]] std::vector<double> distances_to_candidates(const Dictionary& dictionary,
                                                          const Points& places,
                                                          std::span<const Index> indices);

/// The longest side of these candidates' cells, judged by their neighbours along each axis.
[[nodiscard]] std::vector<double> cell_sizes(const Dictionary& dictionary,
                                             std::span<const Index> indices);

}  // namespace sonde
