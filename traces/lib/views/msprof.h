#pragma once

#include "views/window.h"

/// The files of the vendor's profiler.
namespace tlasim::traces::msprof {

struct PipeNames {
  std::string_view lane, colour;
  int order;
};

const PipeNames &namesOf(isa::Pipe pipe);
/// Such as "core3.veccore1".
std::string coreName(const TracedCore &core);
std::string instructionName(std::string_view mnemonic);
/// The vendor's encoding is not public, so this only tells instructions apart.
std::string addressOf(const Event &event);

std::string instructionTable(const Timeline &timeline, const Window &window, size_t core);
std::string codeTable(const Timeline &timeline, const Window &window, size_t core);
std::string basicInfoTable(const Timeline &timeline);
std::string pipeTable(const Timeline &timeline, const Window &window);

} // namespace tlasim::traces::msprof
