#pragma once
#include <filesystem>
#include <sonde/parallel/comm.hpp>
#include <string>
#include <string_view>

/// xxHash digests, in hexadecimal.
namespace sonde {

[[nodiscard]] std::string text_checksum(std::string_view text);

/// Collective. The ranks share the reading, and the result does not depend on their number.
/// Throws InputError if the file cannot be read.
[[nodiscard]] std::string file_checksum(Comm comm, const std::filesystem::path& path);

}  // namespace sonde
