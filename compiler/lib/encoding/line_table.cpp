#include "encoding/line_table.h"

#include <mlir/IR/BuiltinAttributes.h>

namespace tlasim::compiler {

using namespace mlir;

std::vector<Frame> framesOf(Location location) {
  if (auto call = dyn_cast<CallSiteLoc>(location)) {
    std::vector<Frame> frames = framesOf(call.getCallee());
    llvm::append_range(frames, framesOf(call.getCaller()));
    return frames;
  }
  if (auto fused = dyn_cast<FusedLoc>(location); fused && !fused.getLocations().empty())
    return framesOf(fused.getLocations().front());
  auto line = location->findInstanceOf<FileLineColLoc>();
  if (!line)
    return {};
  auto named = dyn_cast<NameLoc>(location);
  return {{line.getFilename().str(), static_cast<int>(line.getLine()),
           named ? named.getName().str() : ""}};
}

Location locationOf(MLIRContext *context, const std::vector<Frame> &frames) {
  Location location = UnknownLoc::get(context);
  for (const Frame &frame : llvm::reverse(frames)) {
    Location here = NameLoc::get(StringAttr::get(context, frame.function),
                                 FileLineColLoc::get(context, frame.file, frame.line, 0));
    location = mlir::isa<UnknownLoc>(location) ? here : CallSiteLoc::get(here, location);
  }
  return location;
}

isa::LocationId LineTable::add(Location location) {
  if (auto known = byLocation.find(location); known != byLocation.end())
    return known->second;
  isa::LocationId id = isa::kNoLocation;
  std::vector<Frame> frames = framesOf(location);
  for (const Frame &frame : llvm::reverse(frames)) {
    isa::Location entry{addFile(frame.file), frame.line, frame.function, id};
    auto [found, isNew] = byContent.try_emplace({entry.file, entry.line, entry.function, id},
                                                kernel.locations.size());
    if (isNew)
      kernel.locations.push_back(entry);
    id = found->second;
  }
  return byLocation[location] = id;
}

int32_t LineTable::addFile(const std::string &path) {
  auto known = std::ranges::find(kernel.sources, path, &isa::SourceFile::path);
  auto index = static_cast<int32_t>(known - kernel.sources.begin());
  if (known == kernel.sources.end())
    kernel.sources.push_back({path, sources.contains(path) ? sources.at(path) : ""});
  return index;
}

} // namespace tlasim::compiler
