#pragma once
#include <sonde/select/density.hpp>
#include <sonde/select/sampler.hpp>

namespace sonde {

/// The densities of a sampler that no pick changes.
struct Envelopes {
  /// Collective. Keeps their values if `stored`; otherwise computes them whenever they are read.
  Envelopes(const Problem& problem, Sampling sampling, bool stored);
  Envelopes(const Envelopes&) = delete;
  Envelopes& operator=(const Envelopes&) = delete;
  /// Bytes a rank, if stored.
  [[nodiscard]] static double bytes(const Problem& problem, Sampling sampling);

  /// From orthonormalising_map; empty for volume.
  Matrix map;
  /// For volume, k(y,y); otherwise the Christoffel function.
  Density later;
  /// For the first d points: for sivs, the Christoffel function times k(y,y) / |b|^2.
  Density first;
};

}  // namespace sonde
