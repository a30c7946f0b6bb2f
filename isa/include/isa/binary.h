#pragma once

#include "isa/kernel.h"

#include <filesystem>
#include <string>
#include <string_view>

namespace tlasim::isa {

constexpr uint32_t kBinaryVersion = 1;

std::string encodeKernel(const Kernel &kernel);

/// The result is valid. Throws InputError, whose message starts with `fileName`.
Kernel decodeKernel(std::string_view bytes, std::string_view fileName);

Kernel loadKernel(const std::filesystem::path &path);
void saveKernel(const Kernel &kernel, const std::filesystem::path &path);

} // namespace tlasim::isa
