#include "io/job.hpp"

#include "io/scratch_folder.hpp"

namespace sonde {
namespace {

TEST(Job, SurvivesBeingWrittenAndRead) {
  Settings job = parse_job(R"(seed = 3
[space]
length = 0.1
noise = 2.0
domain = [[-inf, 1e300]]
[snapshots]
file = {vx = "a \"b\"\n\\ é", "p q" = "c"}
)",
                           "job");
  const std::string text = format_job(job);
  Settings again = parse_job(text, "job");
  EXPECT_EQ(format_job(again), text);
  EXPECT_EQ(*again.value("space.length").as<double>(), 0.1);
  EXPECT_NE(again.value("space.noise").as<double>(), nullptr);
  const auto& files = *again.value("snapshots.file").as<Value::Table>();
  EXPECT_EQ(files.at(0).first, "vx");
  EXPECT_EQ(*files.at(0).second.as<std::string>(), "a \"b\"\n\\ é");
}

TEST(Job, PathsStartAtTheJobAndOverridesAtTheWorkingFolder) {
  const Comm world(MPI_COMM_WORLD);
  const ScratchFolder folder(world);
  Settings job =
      read_job(world, folder.write("a.toml", "\xEF\xBB\xBF[dictionary]\r\nfile = 'p.csv'\r\n"));
  EXPECT_EQ(input_files(job), std::vector{folder.path() / "p.csv"});
  override_key(job, "dictionary.file=q.csv");
  override_key(job, "dictionary.where=x >= 1");
  override_key(job, "design.points = 12");
  EXPECT_EQ(input_files(job), std::vector{std::filesystem::current_path() / "q.csv"});
  EXPECT_EQ(job.text("dictionary.where"), "x >= 1");
  EXPECT_EQ(job.integer("design.points", 0, 99), 12);
  EXPECT_TRUE(refused_with("table.key=value", [&] { override_key(job, "points"); }));
}

TEST(Job, BadTomlIsNamedByLineOnEveryRank) {
  const Comm world(MPI_COMM_WORLD);
  const ScratchFolder folder(world);
  const auto path = folder.write("a.toml", "seed = 1\nkind = matern\n");
  EXPECT_TRUE(refused_with("a.toml: line 2", [&] { (void)read_job(world, path); }));
  EXPECT_TRUE(refused_with("No such file", [&] { (void)read_job(world, folder.path() / "b"); }));
  EXPECT_TRUE(refused_with("folder", [&] { (void)read_job(world, folder.path()); }));
}

}  // namespace
}  // namespace sonde
