#pragma once
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace sonde {

/// "40 s", "12 min" or "3.5 h".
[[nodiscard]] std::string rough_duration(double seconds);

/// Shows how far long work has come. Short work shows nothing.
class Progress {
 public:
  enum class Style : std::uint8_t { none, bar, lines };

  Progress(std::FILE* stream, Style style);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  /// `now` counts seconds from the start of the run. `total` is 0 where it is unknown.
  void update(double now, std::string_view stage, double done, double total);
  /// Removes the bar, so that other text can follow.
  void clear();

 private:
  [[nodiscard]] std::string time_left(double now, double done, double total) const;

  std::FILE* stream_;
  Style style_;
  double next_show_;
  bool bar_shown_ = false;
  std::string stage_;
  double stage_start_ = 0;
  double done_at_start_ = 0;
  double last_done_ = 0;
};

}  // namespace sonde
