#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace tlasim {

/// Throws InputError, naming the file and the cause, also when it holds more than `maxBytes`.
std::string readFile(const std::filesystem::path &path, size_t maxBytes);

/// Has `write` fill a temporary file and then renames it, so that `path` is whole or unchanged.
void replaceFile(const std::filesystem::path &path,
                 const std::function<void(const std::filesystem::path &temporary)> &write);

/// Writes `path` whole or not at all.
void writeFile(const std::filesystem::path &path, std::string_view content);

} // namespace tlasim
