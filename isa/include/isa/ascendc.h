#pragma once

#include "isa/kernel.h"

#include <string>
#include <string_view>
#include <vector>

/// A kernel as Ascend C, over the vendor's `asc_*` API.
namespace tlasim::isa {

struct EntryParameter {
  /// Stands in `argument` for global memory that the launcher provides and need not fill.
  static constexpr int32_t kWorkspace = -1;
  /// Stands there for the 910B's base of cross-core flags, which ACL knows.
  static constexpr int32_t kSyncAddress = -2;

  /// `__gm__ uint8_t *` for a tensor or the workspace, and an integer type for all else: a float
  /// travels as its bits.
  std::string type;
  std::string name;
  /// As the operands of `arg`.
  int32_t argument = 0;
  ArgumentField field{};
  int32_t index = 0;

  bool isPointer() const { return type.back() == '*'; }
};

/// The one `extern "C" __global__` function of the source.
struct AscendCEntry {
  /// A C identifier, whatever the kernel's name.
  std::string name;
  std::vector<EntryParameter> parameters;
  /// The UB that the source uses through plain addresses, which a launch must ask for as dynamic
  /// UB, together with the allocation that is sized at launch.
  int64_t ubBytes = 0;
  /// Zero unless a parameter is the workspace, which then has this size times the block count.
  int64_t workspaceBytesPerBlock = 0;
  /// Where to look for libraries that hand-written code includes and the kernel does not carry.
  std::vector<std::string> includeDirs;
};

AscendCEntry ascendCEntry(const Kernel &kernel);

/// The device source. Throws InputError, naming the instruction and its line, if the API has no
/// call for one.
std::string emitAscendC(const Kernel &kernel);

/// Only the kernel's hand-written functions, with a `tla_call_<symbol>(const uint64_t *)` for each.
std::string emitNativeFunctions(const Kernel &kernel);

/// Any text as a C string literal.
std::string quoteForC(std::string_view text);

} // namespace tlasim::isa
