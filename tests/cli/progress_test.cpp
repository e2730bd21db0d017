#include "cli/progress.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "cli/run_monitor.hpp"

namespace sonde {
namespace {

/// What is shown of work that takes `seconds`, at an even pace.
std::string progress_shown(Progress::Style style, int seconds) {
  std::array<char, 1 << 16> text{};
  std::FILE* stream = fmemopen(text.data(), text.size() - 1, "w");
  {
    Progress progress(stream, style);
    for (int now = 0; now < seconds; ++now) progress.update(now, "select", now, seconds);
  }
  std::fclose(stream);
  return text.data();
}

TEST(Progress, ShortWorkShowsNothing) {
  EXPECT_EQ(progress_shown(Progress::Style::bar, 1), "");
  EXPECT_EQ(progress_shown(Progress::Style::lines, 9), "");
}

TEST(Progress, ALogGetsFewPlainLines) {
  EXPECT_EQ(progress_shown(Progress::Style::lines, 20),
            "select: 50% after 10 s, about 10 s left\n");
  EXPECT_LT(std::ranges::count(progress_shown(Progress::Style::lines, 86400), '\n'), 200);
}

TEST(Progress, ABarStaysOnOneLineAndIsErased) {
  const auto text = progress_shown(Progress::Style::bar, 4);
  EXPECT_NE(text.find("[##########..........] 50%"), std::string::npos);
  EXPECT_EQ(text.find('\n'), std::string::npos);
  EXPECT_TRUE(text.ends_with("\r\033[K"));
}

double interval_of(const Value& value) {
  Settings job{{"run.checkpoint", value}};
  return read_checkpoint_interval(job);
}

TEST(RunMonitor, AnIntervalNeedsItsUnit) {
  EXPECT_EQ(interval_of("90s"), 90);
  EXPECT_EQ(interval_of("10min"), 600);
  EXPECT_EQ(interval_of("1.5 h"), 5400);
  for (const auto& wrong : Value::List{10, "10", "10m", "-1s", "1h 30min", "min"}) {
    EXPECT_THROW(interval_of(wrong), InputError) << wrong.describe();
  }
}

TEST(RunMonitor, NotesOfAllRanksAppearOnce) {
  const Comm world(MPI_COMM_WORLD);
  RunMonitor monitor(world, true);
  monitor.note("everywhere");
  if (world.rank() == world.size() - 1) monitor.note("last");
  EXPECT_EQ(monitor.gather_notes(), "Note: everywhere\nNote: last\n");
}

}  // namespace
}  // namespace sonde
