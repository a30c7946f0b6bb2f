#pragma once

#include "isa/layout.h"
#include "isa/opcode.h"

#include <cstdint>
#include <string>
#include <vector>

namespace tlasim::isa {

/// An index into Kernel::locations, or kNoLocation.
using LocationId = int32_t;
constexpr LocationId kNoLocation = -1;

struct SourceFile {
  std::string path;
  std::string text;

  bool operator==(const SourceFile &) const = default;
};

/// A source line, and the call through which it was reached. A caller comes earlier in the table.
struct Location {
  int32_t file = 0;
  int32_t line = 0;
  std::string function;
  LocationId caller = kNoLocation;

  bool operator==(const Location &) const = default;
};

struct Operand {
  bool isRegister = false;
  int64_t value = 0;

  static Operand immediate(int64_t value) { return {false, value}; }
  static Operand reg(int64_t number) { return {true, number}; }
  bool operator==(const Operand &) const = default;
};

struct Instruction {
  Opcode opcode{};
  std::vector<Operand> operands;
  LocationId location = kNoLocation;

  bool operator==(const Instruction &) const = default;
};

struct Function {
  std::string name;
  FunctionKind kind{};
  int32_t parameters = 0;
  /// Scalar registers hold 64 bits and start at zero; isa/scalar.h says how values lie in them.
  int32_t scalarRegisters = 0;
  int32_t spillSlots = 0;
  std::vector<Instruction> code;

  bool operator==(const Function &) const = default;
};

struct Argument {
  std::string name;
  bool isTensor = false;
  DType type{};
  /// The kernel never writes it.
  bool readOnly = false;
  /// What a launch must match; kDynamic matches any number.
  Layout layout;

  // What the kernel was compiled with, so that it can run without a case.
  Layout sampleLayout;
  /// The shape of the array that held the sample, outermost first.
  std::vector<int64_t> sampleShape;
  /// Little-endian bytes of a scalar or a small integer tensor; empty if not kept.
  std::string sampleData;

  /// If not zero, this is a pipe buffer: no caller passes it, and the runtime allocates this many
  /// bytes for each block. Such an argument follows all others.
  int64_t bytesPerBlock = 0;

  bool operator==(const Argument &) const = default;
};

struct Allocation {
  std::string name;
  Memory memory{};
  int64_t address = 0;
  int64_t bytes = 0;
  /// The launch gives its size.
  bool sizedAtLaunch = false;
  LocationId location = kNoLocation;
  /// Its lifetime, in steps: the instructions of its core that reach an allocation, counted from 1
  /// in the order of the program text. Zero if unknown or unused.
  int32_t firstStep = 0;
  int32_t lastStep = 0;
  LocationId firstUse = kNoLocation;
  LocationId lastUse = kNoLocation;

  bool operator==(const Allocation &) const = default;
};

TLASIM_ENUM(SyncKind, flag, cross_flag, mutex)

/// The user's name for a hardware id. Only a flag has pipes. A cross flag also names id + 16.
struct SyncName {
  std::string name;
  SyncKind kind{};
  Pipe from{};
  Pipe to{};
  int32_t id = 0;
  LocationId location = kNoLocation;

  bool operator==(const SyncName &) const = default;
};

/// Hand-written C++. Its text, and that of its headers, is among the kernel's sources.
struct NativeCode {
  /// The function that `call_extern` names. If empty, this is the whole program of `core`.
  std::string symbol;
  FunctionKind core{};
  int32_t source = 0;
  std::vector<std::string> includeDirs;
  /// Of the function: the name of a DType, or of the Memory that a pointer is into.
  std::vector<std::string> parameters;
  /// The program runs only on the first vector core of a mixed block.
  bool firstSubBlockOnly = false;

  bool operator==(const NativeCode &) const = default;
};

TLASIM_ENUM(RemarkKind, index_wrap, empty_copy)

/// A fault that the compiler met in constants, of which no instruction is left to tell. The
/// simulator reports it when an instruction of the line `use` runs.
struct Remark {
  RemarkKind kind{};
  std::string text;
  LocationId cause = kNoLocation;
  LocationId use = kNoLocation;

  bool operator==(const Remark &) const = default;
};

/// The content of a kernel.bin.
struct Kernel {
  std::string name;
  Arch arch{};
  /// Zero if unknown.
  int32_t blockCount = 0;
  std::vector<Argument> arguments;
  /// At most one cube and one vector program; a kernel with both is mixed.
  std::vector<Function> functions;
  std::vector<Allocation> allocations;
  std::vector<SyncName> syncNames;
  std::vector<std::string> texts;
  std::vector<Location> locations;
  std::vector<SourceFile> sources;
  std::vector<NativeCode> natives;
  /// The three extents of the groups of blocks that must be resident together, or empty. The
  /// blocks of a group have consecutive numbers.
  std::vector<int64_t> clusterDims;
  /// Goes before the generated Ascend C.
  std::string prelude;
  std::vector<Remark> remarks;

  /// The blocks of one such group; 1 without `clusterDims`.
  int64_t clusterBlocks() const;
  /// The program that cores of this kind run, or null.
  const Function *program(FunctionKind core) const;
  /// The hand-written program of that kind of core, or null.
  const NativeCode *nativeProgram(FunctionKind core) const;
  /// The hand-written function of that name, or null.
  const NativeCode *nativeFunction(std::string_view symbol) const;
  /// Null if the id has no name. The pipes matter only for a flag.
  const SyncName *findSyncName(SyncKind kind, int64_t id, Pipe from = {}, Pipe to = {}) const;
  /// The text of the line without its indentation; empty if the source was not kept.
  std::string_view sourceLine(LocationId location) const;

  bool operator==(const Kernel &) const = default;
};

/// One line of a text, counted from 1, without the white space around it.
std::string_view lineOf(std::string_view text, int64_t line);

/// Throws InputError unless every index, register, enumeration, element type and nesting is valid.
/// What then remains to check is only what depends on the values of scalar operands.
void validate(const Kernel &kernel);

} // namespace tlasim::isa
