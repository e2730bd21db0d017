#include "cli/progress.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sonde {
namespace {

constexpr double first_bar_seconds = 1;
constexpr double bar_refresh_seconds = 0.1;
constexpr double first_line_seconds = 10;
constexpr double longest_line_gap_seconds = 600;
constexpr int bar_columns = 20;

double share_done(double done, double total) {
  return total > 0 ? std::clamp(done / total, 0.0, 1.0) : 0;
}

std::string amount_done(double done, double total) {
  if (total > 0) return fmt::format("{:.0f}%", 100 * share_done(done, total));
  return done > 0 ? fmt::format("{:.0f}", done) : "running";
}

}  // namespace

std::string rough_duration(double seconds) {
  if (seconds < 10) return fmt::format("{:.2g} s", seconds);
  if (seconds < 300) return fmt::format("{:.0f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

Progress::Progress(std::FILE* stream, Style style)
    : stream_(stream),
      style_(style),
      next_show_(style == Style::bar ? first_bar_seconds : first_line_seconds) {}

void Progress::update(double now, std::string_view stage, double done, double total) {
  if (style_ == Style::none) return;
  if (stage != stage_ || done < last_done_) {
    stage_ = stage;
    stage_start_ = now;
    done_at_start_ = done;
  }
  last_done_ = done;
  if (now < next_show_) return;

  const auto text = fmt::format("{} after {}{}", amount_done(done, total), rough_duration(now),
                                time_left(now, done, total));
  if (style_ == Style::bar) {
    const std::string filled(static_cast<std::size_t>(share_done(done, total) * bar_columns), '#');
    const auto bar = total > 0 ? fmt::format("[{:.<{}}] ", filled, bar_columns) : "";
    // Wrapping is off meanwhile, or a narrow terminal would scroll.
    fmt::print(stream_, "\r\033[K\033[?7l{} {}{}\033[?7h", stage, bar, text);
    bar_shown_ = true;
    next_show_ = now + bar_refresh_seconds;
  } else {
    fmt::print(stream_, "{}: {}\n", stage, text);
    next_show_ = now + std::clamp(now / 5, first_line_seconds, longest_line_gap_seconds);
  }
  std::fflush(stream_);
}

void Progress::clear() {
  if (bar_shown_) std::fputs("\r\033[K", stream_);
  bar_shown_ = false;
}

std::string Progress::time_left(double now, double done, double total) const {
  if (done <= done_at_start_ || done >= total) return "";
  const double seconds = (now - stage_start_) * (total - done) / (done - done_at_start_);
  return ", about " + rough_duration(seconds) + " left";
}

}  // namespace sonde
