#pragma once
#include <sonde/select/sampler.hpp>
#include <sonde/study/trials.hpp>
#include <variant>

/// Trials of designs in a kernel space.
namespace sonde {

enum class StudyKind : std::uint8_t {
  phase,        ///< Records mu and eta of each prefix of a design.
  subsampling,  ///< The same for eta-greedy selection from a design of `pool` points.
  normalisers,  ///< Records the normaliser of each of a sampler's first d draws, then mu and eta.
};

struct DesignStudy {
  StudyKind kind = StudyKind::phase;
  /// A sampler is set up once for all its trials.
  std::vector<std::variant<SamplerOptions, Method>> methods;
  Index pool = 0;
};

/// Collective. Each trial selects `request.points` points, with random numbers that depend on the
/// request's, the dimension and the trial's number.
[[nodiscard]] Trial design_trials(const Problem& problem, const Request& request,
                                  const DesignStudy& study);

}  // namespace sonde
