#include "io/array.hpp"
#include "io/scratch_folder.hpp"

namespace sonde {
namespace {

/// 2 x 3 x 4 big-endian integers that count from 0 in the order of the file.
std::string counting_npy(const std::string& fortran_order) {
  const std::string header =
      "{'descr': '>i2', 'fortran_order': " + fortran_order + ", 'shape': (2, 3, 4), }\n";
  std::string bytes = "\x93NUMPY\x01";
  bytes += {'\0', static_cast<char>(header.size()), '\0'};
  bytes += header;
  for (char i = 0; i < 24; ++i) bytes += {'\0', i};
  return bytes;
}

TEST(Npy, AnyRangeComesInCOrder) {
  const ScratchFolder folder;
  const auto by_rows = open_arrays(folder.write("c.npy", counting_npy("False")))->open("");
  const auto by_columns = open_arrays(folder.write("f.npy", counting_npy("True")))->open("");
  for (Index begin = 0; begin < 24; ++begin) {
    std::vector<double> c(24 - begin);
    std::vector<double> f(24 - begin);
    by_rows->read({begin, 24}, c);
    by_columns->read({begin, 24}, f);
    for (Index i = begin; i < 24; ++i) {
      EXPECT_EQ(c[i - begin], i);
      EXPECT_EQ(f[i - begin], (i / 12) + (2 * (i / 4 % 3)) + (6 * (i % 4)));
    }
  }
}

TEST(Npy, EveryTruncationIsNamed) {
  const ScratchFolder folder;
  const std::string whole = counting_npy("False");
  for (std::size_t length = 6; length < whole.size(); ++length) {
    const auto path = folder.write("a.npy", whole.substr(0, length));
    EXPECT_TRUE(refused_with("truncated", [&] { (void)open_arrays(path); })) << length;
  }
}

}  // namespace
}  // namespace sonde
