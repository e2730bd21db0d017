#pragma once
#include <sonde/space/space.hpp>

namespace sonde {

/// Readings of `signal` with independent noise: K + diag(variance) replaces K. A candidate's
/// Block::noise, where present, replaces `variance`. Two readings share their noise exactly when
/// their candidates have the same index.
[[nodiscard]] std::shared_ptr<const Space> with_noise(std::shared_ptr<const Space> signal,
                                                      double variance);

}  // namespace sonde
