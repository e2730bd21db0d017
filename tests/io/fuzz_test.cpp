/// Damaged input is read or refused with an InputError, and nothing else happens. The variable
/// SONDE_FUZZ_TRIALS makes the search longer.

#include <array>
#include <cmath>
#include <sonde/parallel/random.hpp>

#include "cli/run_monitor.hpp"
#include "cli/study.hpp"
#include "io/dictionary_file.hpp"
#include "io/formula.hpp"
#include "io/job.hpp"
#include "io/problem.hpp"
#include "io/scratch_folder.hpp"
#include "io/snapshot_axes.hpp"
#include "io/sparse_file.hpp"
#include "io/table.hpp"
#include "io/text_cell.hpp"
#include "io/values.hpp"

namespace sonde {
namespace {

using FuzzTexts = std::vector<std::string>;

Index fuzz_trials() {
  const char* asked = std::getenv("SONDE_FUZZ_TRIALS");
  return asked != nullptr ? std::stoll(asked) : 400;
}

/// Overwrites, drops, repeats or inserts a few bytes, up to three times.
std::string fuzz_mutant(std::string bytes, const FuzzTexts& words, Random random) {
  for (Index change = random.below(3, 0); change >= 0; --change) {
    const Random own = random.stream(change);
    const Index at = own.below(std::ssize(bytes) + 1, 0);
    const Index length = own.below(own.below(4, 1) == 0 ? 30 : 3, 2);
    const std::string& word = words[own.below(std::ssize(words), 3)];
    const std::array<std::pair<Index, std::string>, 5> edits{
        {{1, std::string(1, static_cast<char>(own.bits(4)))},
         {length, ""},
         {0, bytes.substr(own.below(at + 1, 4), length)},
         {std::ssize(word), word},
         {length, word}}};
    const auto& [dropped, added] = edits.at(own.below(5, 5));
    bytes.replace(at, dropped, added);
  }
  return bytes;
}

/// The samples must be readable, and their mutants must get both answers.
void fuzz_parser(const FuzzTexts& samples, const FuzzTexts& words,
                 const std::function<void(const std::string&)>& parse) {
  for (const std::string& sample : samples) parse(sample);
  Index refused = 0;
  for (Index trial = 0; trial < fuzz_trials(); ++trial) {
    const std::string bytes =
        fuzz_mutant(samples[trial % samples.size()], words, Random(7).stream(trial));
    SCOPED_TRACE(testing::PrintToString(bytes));
    try {
      parse(bytes);
    } catch (const InputError&) {
      ++refused;
    } catch (const std::exception& error) {
      FAIL() << error.what();
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, fuzz_trials());
}

void fuzz_files(const FuzzTexts& samples, const FuzzTexts& words,
                const std::function<void(const std::filesystem::path&)>& read) {
  const ScratchFolder folder;
  fuzz_parser(samples, words,
              [&](const std::string& bytes) { read(folder.write("input", bytes)); });
}

std::string big_endian_words(std::initializer_list<int> words) {
  std::string bytes;
  for (const int word : words) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(word >> shift);
  }
  return bytes;
}

const FuzzTexts fuzz_table_words = {",",  ";", "\t", " ",  "\n", "\r", "\"",  "\"\"", "'", "|",
                                    "# ", "-", "0",  ".5", "NA", "x",  "lat", "id",   "a", "1e999"};
const FuzzTexts fuzz_binary_words = {std::string(1, '\0'), "\x01", "\x05", "\x7f",
                                     "\xff\xff\xff\xff"};

TEST(Fuzz, TablesOfPointsAndSites) {
  const Geometry plane{.axis_names = {"x", "y"}};
  const FuzzTexts tables = {"x,y\n1,2\n3,4\n5,6\n", "1 2\n3 4\n", "# x y\n1 2\n",
                            "Title\n\nname;y;x\n\"a\n\"\"b\";1,5;2\nc;3;4\n",
                            ",index,x,y\r\n0,4,1,2\r\n1,5,3,4\r\n"};
  fuzz_files(tables, fuzz_table_words, [&](const auto& path) {
    const Matrix places = read_sites({}, path, plane).coordinates;
    for (const double x : places.values()) EXPECT_TRUE(std::isfinite(x));
  });
  fuzz_files(tables, fuzz_table_words, [](const auto& path) {
    Settings job{{"dictionary.file", path.string()}};
    const Matrix places = read_dictionary({}, job, 0).matrix(Block::coordinates);
    for (const double x : places.values()) EXPECT_TRUE(std::isfinite(x));
    EXPECT_NO_THROW((void)parse_job(format_job(job), "job"));
  });
}

TEST(Fuzz, TablesOfValues) {
  DesignKeys keys{.ids = {"a", "b"}, .indices = {3, 1}, .axis_names = {"x"}, .shape = {4}};
  keys.coordinates = Matrix::identity(2).block(0, 0, 2, 1);
  const auto read = [&](const auto& path) {
    const Values values = read_values({}, {.paths = {path}}, keys);
    EXPECT_EQ(values.readings.rows(), 2 * keys.readings_each());
    EXPECT_EQ(std::ssize(values.labels), values.fields());
  };
  fuzz_files({"id,index,x,u\nb,1,0,5\na,3,1,\n", "date,b,a\n2020-01,1,2\n2020-02,3,4\n",
              "x;u\n1;2,5\n0;3\n", "day,id,u\n1,a,1\n1,b,2\n2,a,3\n2,b,4\n", "1,2,3,4\n"},
             fuzz_table_words, read);
  keys.readings = {"u", "v"};
  fuzz_files({"id,f_v,f_u\na,1,2\nb,3,4\n", "a:u,a:v,b:u,b:v\n1,2,3,4\n"}, fuzz_table_words, read);
}

TEST(Fuzz, AnyNameSurvivesATable) {
  const ScratchFolder folder;
  for (Index trial = 0; trial < fuzz_trials(); ++trial) {
    const Random random = Random(8).stream(trial);
    std::string name;
    for (Index i = random.below(6, 0); i > 0; --i) name += ",;|\t \n\"'#=-1a"[random.below(13, i)];
    name += 'z';
    name.erase(0, name.find_first_not_of(" \t\n"));
    const TextTable table(folder.write("t.csv", "id,x\n" + csv_cell(name) + ",1\nB,2\nC,3\n"));
    EXPECT_EQ(table.text(0, 0), name);
    EXPECT_EQ(table.number(0, 1), 1) << name;
  }
}

TEST(Fuzz, NpyHeaders) {
  FuzzTexts arrays;
  for (const char* order : {"True ", "False"}) {
    arrays.push_back(
        fmt::format("\x93NUMPY\x01{0}\x3e{0}{{'descr': '>i2', 'fortran_order': {1}, "
                    "'shape': (2, 3, 4)}} \n{2:48}",
                    '\0', order, ""));
  }
  fuzz_files(arrays, {"'", "(", ")", ",", ":", "[", "-", "0", "99999999999", "f8", "<"},
             [](const auto& path) {
               EXPECT_LE(open_arrays(path)->open("")->read_all().size(), file_size(path));
             });
}

TEST(Fuzz, ClassicNetcdfHeaders) {
  // Two records of the floats v(t, x), with three cells in x and the attribute a = "K".
  const std::string classic = big_endian_words(
      {0x43444601, 2,         10, 2,         1,   't' << 24, 0, 1,  'x' << 24, 3, 0,         0,
       11,         1,         1,  'v' << 24, 2,   0,         1, 12, 1,         1, 'a' << 24, 2,
       1,          'K' << 24, 5,  12,        116, 0,         0, 0,  0,         0, 0});
  fuzz_files({classic}, fuzz_binary_words, [](const auto& path) {
    EXPECT_LE(open_arrays(path)->open("")->read_all().size(), file_size(path));
  });
}

TEST(Fuzz, SparseMatrices) {
  const auto read = [](const auto& path) {
    const SparseFile matrix = read_sparse(path);
    for (const SparseEntry& entry : matrix.entries) {
      EXPECT_TRUE(entry.row >= 0 && entry.row < matrix.rows && std::isfinite(entry.value));
      EXPECT_TRUE(entry.col >= 0 && entry.col < matrix.cols);
    }
  };
  fuzz_files(
      {"%%MatrixMarket matrix coordinate real symmetric\n% note\n3 3 3\n1 1 2\n3 1 -1\n2 2 4\n",
       "%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n4\n"},
      {" ", "\n", "%", "-", "0", "3", "1e999", "99999999999", "symmetric"}, read);
  const std::string petsc =
      big_endian_words({1211216, 2, 2, 2, 1, 1, 0, 1, 0x40000000, 0, 0x3ff00000, 0});
  fuzz_files({petsc}, fuzz_binary_words, read);
}

TEST(Fuzz, Formulas) {
  fuzz_parser({"lon > 0 && (lat <= 5 || inbox(-170, 10, -5, 5))", "x < 1 ? min(x, y)^2 : -pi"},
              {"(", ")", ",", "=", "<", "!", "?", ":", "inbox(", "\"", "1e999"},
              [](const std::string& text) {
                Formula formula(text, "key");
                double value = 1;
                formula.evaluate(std::vector<const double*>(formula.names().size(), &value),
                                 {&value, 1});
              });
}

TEST(Fuzz, Slices) {
  fuzz_parser({"4::5", "-3:", "1:9:2"}, {":", "-", "0", "9223372036854775807", " "},
              [](const std::string& text) {
                Settings job{{"range", text}};
                for (const Index i : read_slice(job, "range", 10)) EXPECT_TRUE(i >= 0 && i < 10);
              });
}

TEST(Fuzz, SizesTimesAndParts) {
  const FuzzTexts words = {"/", "-", ".", "0", " ", "B", "s", "1e308", "99999999999999999999"};
  fuzz_parser({"2G", "1.5 MiB"}, words, [](const std::string& text) {
    Settings job{{"run.memory", text}};
    const double bytes = read_memory({}, job);
    EXPECT_TRUE(bytes >= 0 && std::isfinite(bytes));
  });
  fuzz_parser({"10min", "0.5 h"}, words, [](const std::string& text) {
    Settings job{{"run.checkpoint", text}};
    EXPECT_GE(read_checkpoint_interval(job), 0);
  });
  fuzz_parser({"0/8", "11/12"}, words, [](const std::string& text) {
    const auto [number, count] = parse_study_part(text, 100);
    EXPECT_TRUE(number >= 0 && number < count && count <= 100);
  });
}

TEST(Fuzz, AJobThatIsReadCanBeRecorded) {
  fuzz_parser({"seed = 1\n[space]\ndomain = [[-1, 2.5]]\nmeasure = [{name = \"a b\", std = 1e3}]\n",
               "dictionary = {file = 'p.csv', missing = nan}\nday = 2020-01-01\n"},
              {"\"", "'", "[", "]", "{", "}", ".", "=", "\n", "\\", "#", "é"},
              [](const std::string& text) {
                const std::string recorded = format_job(parse_job(text, "job"));
                EXPECT_NO_THROW((void)parse_job(recorded, "job"));
              });
}

}  // namespace
}  // namespace sonde
