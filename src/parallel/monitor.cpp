#include <sonde/parallel/monitor.hpp>

namespace sonde {

Monitor& Monitor::silent() {
  static Monitor monitor;
  return monitor;
}

}  // namespace sonde
