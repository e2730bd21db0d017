#pragma once
#include <sonde/space/space.hpp>

namespace sonde {

/// Readings of `signal` whose noise is a function in the space `noise`: K + S K_noise S replaces K.
/// S squared is `variance`, or a candidate's Block::noise where present. Both spaces have one
/// reading a candidate.
[[nodiscard]] std::shared_ptr<const Space> with_correlated_noise(
    std::shared_ptr<const Space> signal, std::shared_ptr<const Space> noise, double variance);

}  // namespace sonde
