#include "io/dictionary_file.hpp"

#include <cmath>
#include <numbers>
#include <sonde/dictionary/generate.hpp>
#include <sonde/parallel/limits.hpp>

#include "io/formula.hpp"
#include "io/job.hpp"
#include "io/scratch_folder.hpp"

namespace sonde {
namespace {

constexpr const char* relief_file = "/usr/share/ferret-vis/data/etopo120.cdf";

double block_sum(const Dictionary& dictionary, Block block, Index col = 0) {
  double sum = 0;
  for (Index row = 0; row < dictionary.rows(); ++row) sum += dictionary.value(block, row, col);
  return dictionary.comm().sum(sum);
}

double formula_at(const std::string& text, double lon, double lat) {
  Formula formula(text, "key");
  std::vector<const double*> columns;
  for (const std::string& name : formula.names()) columns.push_back(name == "lon" ? &lon : &lat);
  double value = 0;
  formula.evaluate(columns, {&value, 1});
  return value;
}

TEST(Formula, InboxWorksModulo360) {
  for (const double turn : {-360.0, 0.0, 360.0}) {
    EXPECT_EQ(formula_at("inbox(-170, -120, -5, 5)", 200 + turn, 5), 1);
    EXPECT_EQ(formula_at("inbox(-170, -120, -5, 5)", 241 + turn, 0), 0);
    EXPECT_EQ(formula_at("inbox(170, -170, -5, 5)", 181 + turn, 0), 1);
    EXPECT_EQ(formula_at("inbox(170, -170, -5, 5)", turn, 0), 0);
    EXPECT_EQ(formula_at("inbox(-180, 180, -5, 5)", 17 + turn, 0), 1);
  }
  EXPECT_EQ(formula_at("inbox(-180, 180, -5, 5)", 17, 6), 0);
  EXPECT_EQ(formula_at("pi + _pi", 0, 0), 2 * std::numbers::pi);
  EXPECT_EQ(formula_at("(lon < 1) == (lat >= 2) && lon != 3", 0, 2), 1);
}

TEST(Formula, WhatWouldMisleadIsRefused) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"lon = 0", "=="},
           {"0 < lon <= 1", "chain"},
           {"lon > 0,5", "comma"},
           {"lon > 0 and lat > 0", "&&"},
           {"inbox(1, 2)", "west"},
           {"", "key"},
           {"sin(", "key"},
           {std::string(limits::formula_length + 1, '1'), "limit"}}) {
    EXPECT_TRUE(refused_with(cause, [&] { formula_at(text, 0, 0); })) << text;
  }
}

TEST(DictionaryFile, AMaskedTableIsSpreadEvenlyWhetherStoredOrNot) {
  const Comm world(MPI_COMM_WORLD);
  const ScratchFolder folder(world);
  std::string text = "depth,Y,name,X\n";
  for (int i = 0; i < 1000; ++i) text += fmt::format("{},{},p{},{}\n", i % 3, 2 * i, i, i);
  for (const double memory : {0.0, 1e9}) {
    Settings job{{"dictionary.file", folder.write("p.csv", text).string()},
                 {"dictionary.where", "x >= 400 && depth > 0"},
                 {"dictionary.weights", "depth"},
                 {"constraints.cost", "depth + y"}};
    Dictionary dictionary = read_dictionary(world, job, memory);
    dictionary.attach(Block::cost, formula_block(job, "constraints.cost", dictionary));
    EXPECT_EQ(dictionary.geometry().axis_names, (std::vector<std::string>{"x", "y"}));
    EXPECT_EQ(dictionary.rows(), world.share(400).size());
    for (Index row = dictionary.rows() - 1; row >= 0; --row) {
      const Index kept = world.share(400).begin + row;
      const Index i = 400 + (3 * (kept / 2)) + (kept % 2);
      EXPECT_EQ(dictionary.index(row), i);
      EXPECT_EQ(dictionary.value(Block::coordinates, row, 1), 2 * i);
      EXPECT_EQ(dictionary.value(Block::weight, row), i % 3);
      EXPECT_EQ(dictionary.value(Block::cost, row), (i % 3) + (2 * i));
    }
  }
}

TEST(DictionaryFile, CellsOfTheGlobeWeighAsTheirAreas) {
  if (!std::filesystem::exists(relief_file)) GTEST_SKIP() << "ferret-datasets is not installed";
  Settings job{{"dictionary.file", relief_file}, {"dictionary.grid", "rose"}};
  const Dictionary globe = read_dictionary(MPI_COMM_WORLD, job, 1e9);
  EXPECT_TRUE(globe.geometry().geographic);
  EXPECT_EQ(globe.size(), 90 * 180);
  job.set("dictionary.where", "lat > 30 && inbox(-90, 90, -90, 90) && abs(ROSE) < 1e5");
  const Dictionary cap = read_dictionary(MPI_COMM_WORLD, job, 0);
  EXPECT_NEAR(block_sum(cap, Block::weight) / block_sum(globe, Block::weight), 0.125, 1e-12);
}

TEST(DictionaryFile, ColumnsFollowTheNamesOfTheMeasure) {
  const ScratchFolder folder;
  Settings job = parse_job("space.measure = [{name = 'T0'}, {name = 'k'}]", "job");
  job.set("dictionary.file", folder.write("p.csv", "k,run,T0\n0.5,1,300\n").string());
  const Dictionary dictionary = read_dictionary({}, job, 1e9);
  EXPECT_EQ(dictionary.geometry().axis_names, (std::vector<std::string>{"T0", "k"}));
  EXPECT_EQ(dictionary.value(Block::coordinates, 0, 0), 300);
}

TEST(DictionaryFile, FaultsAreNamedOnEveryRank) {
  const Comm world(MPI_COMM_WORLD);
  const ScratchFolder folder(world);
  const auto refused = [&](const std::string& cause, const std::string& text, Settings job = {}) {
    job.set("dictionary.file", folder.write("p.csv", text).string());
    return refused_with(cause, [&] { (void)read_dictionary(world, job, 1e9); });
  };
  EXPECT_TRUE(refused("line 4, column y: the coordinate y", "x,y\n1,2\n3,4\n5,NaN\n"));
  EXPECT_TRUE(refused("(lon, lat)", "40,-120\n", {{"dictionary.geographic", true}}));
  EXPECT_TRUE(refused("transposed", "1,2,3,4,5\n2,2,3,4,5\n"));
  EXPECT_TRUE(refused("none of the 1", "x,y\n1,2\n", {{"dictionary.where", "x > 5"}}));
  EXPECT_TRUE(refused("deep is unknown", "x,y\n1,2\n", {{"dictionary.where", "deep > 5"}}));
  EXPECT_TRUE(refused("line 3", "x,y\n1,2\n-1,2\n", {{"dictionary.weights", "x"}}));
}

TEST(FormulaBlock, IsComputedOnADictionaryTooLargeToStore) {
  const Dictionary huge =
      uniform_dictionary(MPI_COMM_WORLD, {{0, 1}, {0, 1}}, 1'000'000'000'000, Random(1));
  Settings job{{"constraints.cost", "1 + x2"}};
  const Index last = huge.tiles() - 1;
  EXPECT_EQ(formula_block(job, "constraints.cost", huge)->tile(last)[0],
            1 + huge.value(Block::coordinates, last * tile_rows, 1));
}

TEST(Sites, AreMatchedToTheAxesByName) {
  const ScratchFolder folder;
  const Geometry globe{.axis_names = {"lon", "lat"}, .geographic = true};
  const auto sites = [&](const std::string& text) {
    return read_sites({}, folder.write("s.csv", text), globe);
  };
  const SiteList named = sites("Latitude (deg);Name;Longitude (deg);depth\n1,5;A;20;7\n");
  EXPECT_EQ(named.coordinates(0, 0), 20);
  EXPECT_EQ(named.coordinates(0, 1), 1.5);
  EXPECT_EQ(named.names, std::vector<std::string>{"A"});
  EXPECT_EQ(sites("y,x\n1,2\n").coordinates(0, 0), 2);
  EXPECT_EQ(sites("20 1\n30 2\n").coordinates(1, 0), 30);
  EXPECT_EQ(sites("index\n4\n9\n").indices, (std::vector<Index>{4, 9}));
  EXPECT_EQ(sites("4\n9999\n").indices, (std::vector<Index>{4, 9999}));
  EXPECT_TRUE(refused_with("expected the columns lon, lat", [&] { sites("lat,depth\n1,2\n"); }));
  EXPECT_TRUE(refused_with("transposed", [&] { sites("1,2,3\n4,5,6\n"); }));
  EXPECT_TRUE(refused_with("whole number", [&] { sites("index\n4.5\n"); }));
}

}  // namespace
}  // namespace sonde
