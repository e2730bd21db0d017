#pragma once
#include <sonde/parallel/monitor.hpp>

#include "io/results.hpp"

namespace sonde {

/// Makes the fields report to `monitor` while they are computed and written.
void report_field_progress(Results& results, Monitor& monitor);

}  // namespace sonde
