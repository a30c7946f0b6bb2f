#pragma once

#include "compiler/compile.h"

#include <mlir/IR/Location.h>

#include <map>
#include <tuple>

namespace tlasim::compiler {

/// Innermost call first.
std::vector<Frame> framesOf(mlir::Location location);
mlir::Location locationOf(mlir::MLIRContext *context, const std::vector<Frame> &frames);

/// Fills a kernel's locations and sources.
class LineTable {
public:
  LineTable(isa::Kernel &kernel, const Sources &sources) : kernel(kernel), sources(sources) {}

  isa::LocationId add(mlir::Location location);

private:
  int32_t addFile(const std::string &path);

  isa::Kernel &kernel;
  const Sources &sources;
  llvm::DenseMap<mlir::Location, isa::LocationId> byLocation;
  std::map<std::tuple<int32_t, int32_t, std::string, isa::LocationId>, isa::LocationId> byContent;
};

} // namespace tlasim::compiler
