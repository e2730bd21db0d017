#include "io/checksum.hpp"

#include <xxhash.h>

#include <algorithm>
#include <sonde/parallel/error.hpp>

#include "io/file.hpp"

namespace sonde {
namespace {

constexpr Index checksum_block_bytes = Index{1} << 18;

/// Each block's digest is seeded by its place, so that they can be combined in any order.
std::uint64_t hash_own_blocks(Comm comm, const std::filesystem::path& path) {
  const File file(path);
  const Index size = file.size();
  const Range blocks = comm.share((size + checksum_block_bytes - 1) / checksum_block_bytes);
  std::vector<char> bytes(std::min(size, checksum_block_bytes));
  std::uint64_t digest = 0;
  for (Index block = blocks.begin; block < blocks.end; ++block) {
    const Index count = std::min(checksum_block_bytes, size - (block * checksum_block_bytes));
    file.read(block * checksum_block_bytes, std::span(bytes).first(count));
    digest ^= XXH3_64bits_withSeed(bytes.data(), count, block);
  }
  return digest;
}

}  // namespace

std::string text_checksum(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

std::string file_checksum(Comm comm, const std::filesystem::path& path) {
  Index digest = 0;
  comm.agree([&] { digest = static_cast<Index>(hash_own_blocks(comm, path)); });
  comm.reduce(std::span(&digest, 1), MPI_BXOR);
  return fmt::format("{:016x}", static_cast<std::uint64_t>(digest));
}

}  // namespace sonde
