#pragma once

namespace sonde {

/// From now on USR1 and TERM only ask the run to stop. For the program, never for the library.
void catch_stop_signals();

/// Whether this process has been asked.
[[nodiscard]] bool stop_requested();

}  // namespace sonde
