#pragma once

#include "chip/run.h"
#include "native/fiber.h"
#include "native/windows.h"
#include "sim/host_abi.h"
#include "sim/native.h"

#include <deque>
#include <map>
#include <set>

namespace tlasim::sim {

/// A vector function with its arguments, on its way to pipe V.
struct Closure {
  void (*body)(void *);
  std::vector<std::max_align_t> bytes;
  tlasim_host::Place place;

  void run() { body(bytes.data()); }
};

/// Takes the instructions of the C++ that is running: a program, or a vector function.
class Listener {
public:
  virtual ~Listener() = default;

  virtual isa::FunctionKind kind() const = 0;
  /// The command is valid there. Gives the first result. Throws Fault.
  virtual int64_t take(const isa::Command &command, isa::LocationId location) = 0;
  virtual void takeCall(isa::Command command, Closure &&closure, isa::LocationId location);
};

/// The kernel's libraries during one run, and all that they can ask of the chip.
class Bridge final : public tlasim_host::Chip {
public:
  Bridge(Run &run, NativeKernel &native);

  /// Lets the fiber go on, as code of this core. Throws Fault, for a crash too.
  void resume(Fiber &fiber, CoreId core, tlasim_host::Place &at, Listener &by);
  /// Makes the raw stores since the last call visible to the chip.
  void commitRawStores(CoreId core);
  /// Throws Fault unless a raw store may make this change.
  void checkRawStore(const Windows::Change &change);
  void markWritten(CoreId core, int64_t offset, int64_t bytes);

  const NativeLibrary &libraryOf(CoreId core) const { return *libraries[core.isCube() ? 0 : 1]; }
  /// Its index in the kernel. Throws Fault if there are too many.
  int64_t addFunction(isa::Function function);
  /// The line of an instruction of a library, or else that of the latest call.
  isa::LocationId locationOfCode(uintptr_t instruction);

  Run &run;
  NativeKernel &native;

private:
  int64_t issue(const tlasim_host::Site &site, int opcode,
                const tlasim_host::Operands &operands) override;
  int64_t addressOf(int memory, const volatile void *pointer) override;
  void callVector(const tlasim_host::Site &site, void (*body)(void *), const void *closure,
                  size_t bytes, const tlasim_host::Extent *threads) override;
  void *arrayOf(int allocation, size_t bytes) override;
  void print(const tlasim_host::Site &site, const char *text) override;
  void refuse(const tlasim_host::Site &site, const char *message) override;

  /// No exception may pass through the kernel's frames, which could catch it.
  template <class F> auto guarded(F work);
  isa::LocationId locate(const tlasim_host::Site &site);
  isa::LocationId addLocation(const std::string &file, int line, const std::string &function);
  bool isForOtherCore(isa::Opcode opcode) const;
  void check(const isa::Command &command);
  Fault explain(const Crash &crash);
  void chargeTick(Tick tick);

  /// Before the members that need the process to themselves.
  FiberScope scope;
  std::array<std::optional<NativeLibrary>, 2> libraries;

public:
  Windows windows;

private:
  Listener *listener = nullptr;
  int64_t ownNanoseconds = 0;
  std::deque<Tick> latestTicks;
  isa::LocationId latest = isa::kNoLocation;
  std::map<std::tuple<const char *, const char *, int>, isa::LocationId> locations;
  /// The kind of function, the opcode and the fixed operands of instructions that proved valid.
  std::set<std::array<int64_t, isa::Command::kMaxOperands + 2>> valid;
  std::map<std::pair<isa::LocationId, bool>, int64_t> calledFunctions;
  std::map<std::string, int64_t> texts;
  /// By allocation and size, since a template may declare it with several.
  std::map<std::pair<int, size_t>, int64_t> arrays;
  /// Cube and vector code are compiled apart, so each lays out its arrays from the start.
  std::array<std::array<int64_t, isa::kMemoryCount>, 2> used{};
};

} // namespace tlasim::sim
