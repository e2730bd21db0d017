#include <cmath>
#include <numbers>
#include <sonde/parallel/random.hpp>

namespace sonde {

double Random::normal(std::uint64_t counter) const {
  const Random pair = stream(counter);
  return std::sqrt(-2 * std::log(pair.uniform(0))) *
         std::cos(2 * std::numbers::pi * pair.uniform(1));
}

}  // namespace sonde
