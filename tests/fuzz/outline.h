#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

/// An HDF5 file as text. Whatever becomes of the text, the file is valid HDF5 with good checksums,
/// so it tries our readers and not the library's. Each line makes one object, or is left out:
///
///     ROLE PARENT NAME TYPE EXTENT... : VALUES
///
/// Numbers repeat until the extents are filled. The type `bytes` is text as a list of bytes, with a
/// vertical tab for each line break, and `words` is 64-bit numbers as a list of bytes.
namespace tlasim::fuzz {

std::string outlineOf(const std::filesystem::path &file);

void writeOutlined(const std::filesystem::path &file, std::string_view outline);

/// The roles and the types.
std::vector<std::string> outlineWords();

} // namespace tlasim::fuzz
