#pragma once
#include <sonde/select/residuals.hpp>
#include <string>

namespace sonde {

/// Collective. For Selection::shortfall: names the constraint without which a further point could
/// be picked. Its passes keep no Newton values.
[[nodiscard]] std::string why_none_is_left(Dictionary candidates, const Picks& picks,
                                           const Constraints& constraints);

[[nodiscard]] std::string cap_reached(Index points);

}  // namespace sonde
