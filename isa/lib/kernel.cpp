#include "isa/kernel.h"

namespace tlasim::isa {

const Function *Kernel::program(FunctionKind core) const {
  for (const Function &function : functions)
    if (function.kind == core)
      return &function;
  return nullptr;
}

int64_t Kernel::clusterBlocks() const {
  int64_t blocks = 1;
  for (int64_t extent : clusterDims)
    blocks *= extent;
  return blocks;
}

const NativeCode *Kernel::nativeProgram(FunctionKind core) const {
  for (const NativeCode &native : natives)
    if (native.symbol.empty() && native.core == core)
      return &native;
  return nullptr;
}

const NativeCode *Kernel::nativeFunction(std::string_view symbol) const {
  for (const NativeCode &native : natives)
    if (!symbol.empty() && native.symbol == symbol)
      return &native;
  return nullptr;
}

const SyncName *Kernel::findSyncName(SyncKind kind, int64_t id, Pipe from, Pipe to) const {
  if (kind == SyncKind::cross_flag)
    id %= kCrossFlagIds;
  for (const SyncName &entry : syncNames)
    if (entry.kind == kind && entry.id == id &&
        (kind != SyncKind::flag || (entry.from == from && entry.to == to)))
      return &entry;
  return nullptr;
}

std::string_view Kernel::sourceLine(LocationId location) const {
  if (location == kNoLocation)
    return {};
  return lineOf(sources[locations[location].file].text, locations[location].line);
}

std::string_view lineOf(std::string_view text, int64_t line) {
  for (; line > 1 && !text.empty(); --line)
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  text = text.substr(0, line == 1 ? text.find('\n') : 0);
  size_t start = text.find_first_not_of(" \t\r");
  if (start == std::string_view::npos)
    return {};
  return text.substr(start, text.find_last_not_of(" \t\r") + 1 - start);
}

} // namespace tlasim::isa
