#include "select/shortfall.hpp"

#include <fmt/format.h>

#include <cmath>

namespace sonde {

std::string why_none_is_left(Dictionary candidates, const Picks& picks,
                             const Constraints& constraints) {
  Constraints fewer = constraints;
  const auto helps = [&] {
    Residuals freed(candidates, picks, fewer, Storage::recomputed);
    freed.catch_up();
    return freed.choose().index >= 0;
  };
  const auto binds = [&](const std::string& constraint) {
    return fmt::format("after {} points, {}", picks.size(), constraint);
  };
  fewer.budget = std::numeric_limits<double>::infinity();
  if (std::isfinite(constraints.budget) && helps()) {
    return binds(fmt::format("constraints.budget = {} pays for no other", constraints.budget));
  }
  fewer.spacing = 0;
  if (constraints.spacing > 0 && helps()) {
    return binds(
        fmt::format("constraints.spacing = {} leaves no room beside them", constraints.spacing));
  }
  const bool masked = candidates.has(Block::allowed);
  candidates.attach(Block::allowed, nullptr);
  if (masked && helps()) {
    return binds("constraints.allowed and forbidden leave no candidate that tells anything new");
  }
  return binds(picks.size() >= candidates.size()
                   ? "no candidate is left"
                   : "no candidate tells anything new: the rest repeat these, or the kernel has "
                     "run out of numerical rank");
}

std::string cap_reached(Index points) {
  return fmt::format("the search stopped at its cap of {} points", points);
}

}  // namespace sonde
