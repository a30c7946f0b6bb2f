#pragma once

#include "isa/kernel.h"

#include <string>
#include <vector>

/// The files of hand-written C++. A kernel carries them all, except the PTO tile library's.
namespace tlasim::isa {

struct NativeFiles {
  /// The source itself comes first.
  std::vector<SourceFile> carried;
  std::vector<SourceFile> library;
};

/// Reads the headers that a source with an absolute path reaches, under any condition, beside the
/// including file or in `includeDirs`. Throws InputError for one that cannot be read.
NativeFiles gatherNativeFiles(const SourceFile &source,
                              const std::vector<std::string> &includeDirs);

/// Adds the code and its files. For a whole program, its core gets an empty function.
void addNativeCode(Kernel &kernel, NativeCode native, const std::vector<SourceFile> &files);

/// The code as one text, with `#line`s, in which the carried headers and our own PyPTO headers
/// stand in place of their `#include`s.
std::string bundleNativeCode(const Kernel &kernel, const NativeCode &native);

} // namespace tlasim::isa
