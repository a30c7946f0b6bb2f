#pragma once

#include "compiler/options.h"
#include "isa/kernel.h"
#include "support/error.h"

#include <map>
#include <string>
#include <vector>

namespace tlasim::compiler {

struct Frame {
  std::string file;
  int line = 0;
  std::string function;
};

/// The text of source files, by path.
using Sources = std::map<std::string, std::string>;

struct Remark {
  std::string message;
  /// Innermost call first.
  std::vector<Frame> frames;
};

/// A fault of the kernel. what() gives each remark on a line of its own, after its place.
class CompileError : public Error {
public:
  CompileError(Remark fault, std::vector<Remark> notes);

  Remark fault;
  std::vector<Remark> notes;
};

/// Each pass's name, with the MLIR after it.
using PassDumps = std::vector<std::pair<std::string, std::string>>;

/// Compiles the one tla.kernel of an MLIR text. Throws CompileError, having filled `dumps` so far.
isa::Kernel compileText(const std::string &text, const std::string &fileName,
                        const Options &options, PassDumps *dumps = nullptr);

} // namespace tlasim::compiler
