#include "native/bridge.h"

#include "isa/type_rules.h"
#include "support/error.h"

#include <cstring>

namespace tlasim::sim {

using isa::FunctionKind;
using isa::Memory;
using isa::Opcode;
using tlasim_host::Site;
using traces::FindingKind;

namespace {

/// Below it no page is mapped, so such an address is one of the chip that lost its memory.
constexpr uintptr_t kLowestHostAddress = 1 << 20;

int64_t arrayAlignment(Memory memory) {
  if (memory == Memory::l0c)
    return 2 * isa::kFractalBytes;
  return memory == Memory::l0a || memory == Memory::l0b ? isa::kFractalBytes : isa::kBlockBytes;
}

} // namespace

void Listener::takeCall(isa::Command, Closure &&, isa::LocationId location) {
  throw Fault(FindingKind::operand, "a vector function cannot call another", location);
}

Bridge::Bridge(Run &run, NativeKernel &native)
    : run(run), native(native),
      scope({run.poll,
             [this](uintptr_t at) {
               return std::ranges::any_of(libraries,
                                          [&](const auto &one) { return one && one->holds(at); });
             },
             [this](uintptr_t address, uintptr_t at) { return windows.admit(address, at); },
             [this](Tick tick) { chargeTick(tick); }}),
      windows(native.kernel, run.launch, run.memories.of({}), run.chip.capacity(Memory::ub)) {
  for (size_t i = 0; i < libraries.size(); ++i)
    if (!native.libraries[i].empty())
      *static_cast<Chip **>(libraries[i].emplace(native.libraries[i]).symbol("tlasim_chip")) = this;
  for (const isa::Allocation &allocation :
       std::span(run.kernel.allocations).first(native.firstArray)) {
    int64_t &end = used[0][static_cast<size_t>(allocation.memory)];
    end = std::max(end, allocation.address + (allocation.sizedAtLaunch ? run.launch.dynamicUbBytes
                                                                       : allocation.bytes));
  }
  used[1] = used[0];
}

void Bridge::resume(Fiber &fiber, CoreId core, tlasim_host::Place &at, Listener &by) {
  place = &at;
  listener = &by;
  if (by.kind() != FunctionKind::simd && !windows.hasOpenPages())
    windows.show(run.memories.of(core).onChip[static_cast<size_t>(Memory::ub)]);
  try {
    fiber.resume();
  } catch (const Crash &crash) {
    throw explain(crash);
  }
}

Fault Bridge::explain(const Crash &crash) {
  isa::LocationId location = locationOfCode(crash.instruction);
  if (crash.signal == SIGFPE)
    return {FindingKind::operand, "integer division by zero", location};
  if (crash.signal != SIGSEGV && crash.signal != SIGBUS)
    return {FindingKind::operand,
            "the kernel's C++ stopped here or later, by a trap, a failed assertion or an exception",
            location};
  std::optional<Memory> memory = windows.memoryNear(crash.address);
  std::string message =
      fmt::format("a raw access to {:#x}, which is in no tensor and not in ub{}", crash.address,
                  crash.address < kLowestHostAddress
                      ? "; an address in ub needs a cast that spells out __ubuf__"
                      : ", or the stack overflowed");
  if (memory) {
    isa::Address address = windows.addressOf(*memory, crash.address);
    if (memory == Memory::gm)
      message = fmt::format("a raw access to byte {} of tensor '{}', which has {} bytes",
                            address.offset(), run.kernel.arguments[address.owner()].name,
                            run.launch.arguments[address.owner()].data.size());
    else
      message =
          fmt::format("a raw access to byte {} of {}, which this core's scalar unit cannot reach",
                      address.offset(), nameOf(*memory));
  }
  return {FindingKind::out_of_bounds, message, location};
}

// Apart from the launch's budget, which a replay must find as it was. A nanosecond counts as an
// instruction, but ticks are samples, so it takes many to be sure.
void Bridge::chargeTick(Tick tick) {
  constexpr int64_t kSecond = 1'000'000'000;
  latestTicks.push_back(tick);
  if (std::ssize(latestTicks) > kSecond / FiberScope::kTickNanoseconds)
    latestTicks.pop_front();
  int64_t allowed = std::max(run.options.budget, kSecond);
  ownNanoseconds += FiberScope::kTickNanoseconds;
  if (ownNanoseconds <= allowed)
    return;
  // The loop itself is further out than the functions that it calls.
  Tick outermost = std::ranges::min(latestTicks, {}, &Tick::stackDepth);
  throw Fault(FindingKind::budget,
              fmt::format("the kernel's C++ has run for {:.3g} s, all that a budget of {} "
                          "instructions allows, and has not ended",
                          static_cast<double>(allowed) / kSecond, run.options.budget),
              locationOfCode(outermost.instruction));
}

void Bridge::checkRawStore(const Windows::Change &change) {
  try {
    run.addresses.checkBounds(
        {{change.memory, change.start, std::ssize(change.bytes)}, AccessKind::Write});
  } catch (const Fault &fault) {
    throw Fault(fault.kind, std::string("a raw store ") + fault.what(),
                locationOfCode(change.instruction));
  }
}

void Bridge::markWritten(CoreId core, int64_t offset, int64_t bytes) {
  if (run.definedness)
    run.definedness->of(core).of(Memory::ub).fill(offset, bytes, kDefined);
}

void Bridge::commitRawStores(CoreId core) {
  if (windows.hasWrites())
    run.data.settleAll();
  windows.close(
      [&](const Windows::Change &change) {
        checkRawStore(change);
        std::ranges::copy(change.bytes, run.memories.of(core).at(change.memory, change.start));
      },
      [&](int64_t offset, int64_t bytes) { markWritten(core, offset, bytes); });
}

int64_t Bridge::addFunction(isa::Function function) {
  // The chip holds references to them, so they must not move.
  std::vector<isa::Function> &functions = native.kernel.functions;
  if (functions.size() == functions.capacity())
    throw Fault(FindingKind::operand,
                fmt::format("the vector functions take over {} different paths", functions.size()));
  functions.push_back(std::move(function));
  return std::ssize(functions) - 1;
}

isa::LocationId Bridge::addLocation(const std::string &file, int line,
                                    const std::string &function) {
  isa::Kernel &kernel = native.kernel;
  auto source = std::ranges::find(kernel.sources, file, &isa::SourceFile::path);
  isa::Location location{static_cast<int32_t>(source - kernel.sources.begin()), line, function};
  if (source == kernel.sources.end())
    kernel.sources.push_back({file, ""});
  auto known = std::ranges::find(kernel.locations, location);
  if (known == kernel.locations.end())
    known = kernel.locations.insert(known, location);
  return static_cast<isa::LocationId>(known - kernel.locations.begin());
}

isa::LocationId Bridge::locate(const Site &site) {
  auto [entry, isNew] = locations.try_emplace({site.file, site.function, site.line});
  if (isNew) // the body of a SIMD function has become a lambda
    entry->second = addLocation(site.file, site.line,
                                std::strcmp(site.function, "operator()") == 0 ? "" : site.function);
  return latest = entry->second;
}

isa::LocationId Bridge::locationOfCode(uintptr_t instruction) {
  for (const std::optional<NativeLibrary> &library : libraries) {
    if (!library || !library->holds(instruction))
      continue;
    auto [file, line] = native.lineOf(library->path, instruction - library->start);
    if (std::ranges::count(native.kernel.sources, file, &isa::SourceFile::path) > 0)
      return addLocation(file, line, "");
  }
  if (latest != isa::kNoLocation || native.kernel.natives.empty())
    return latest;
  return addLocation(native.kernel.sources[native.kernel.natives.front().source].path, 1, "");
}

template <class F> auto Bridge::guarded(F work) {
  std::exception_ptr failure;
  try {
    return work();
  } catch (Fault &fault) {
    if (fault.location == isa::kNoLocation)
      fault.location = latest;
    failure = std::current_exception();
  } catch (...) {
    failure = std::current_exception();
  }
  Fiber::abandon(std::move(failure));
}

// The vendor's calls do nothing on the wrong kind of core, so that both can share a source.
bool Bridge::isForOtherCore(Opcode opcode) const {
  FunctionKind kind = listener->kind();
  FunctionKind other = kind == FunctionKind::cube ? FunctionKind::vector : FunctionKind::cube;
  const isa::OpcodeInfo &info = isa::infoOf(opcode);
  return kind <= FunctionKind::vector && run.kernel.program(other) != nullptr &&
         !info.allowedIn(kind) && info.allowedIn(other);
}

void Bridge::check(const isa::Command &command) {
  const isa::OpcodeInfo &info = isa::infoOf(command.opcode);
  FunctionKind kind = listener->kind();
  decltype(valid)::key_type key{static_cast<int64_t>(kind), static_cast<int64_t>(command.opcode)};
  for (size_t i = 0; i < info.requiredOperands(); ++i)
    key[i + 2] = info.operands[i].isFixed() ? command.operands[i] : 0;
  if (valid.contains(key))
    return;
  isa::Instruction instruction{command.opcode};
  for (size_t i = 0; i < info.requiredOperands(); ++i)
    instruction.operands.push_back({!info.operands[i].isFixed(), key[i + 2]});
  isa::Kernel alone{"", run.kernel.arch};
  alone.functions.push_back({"", kind, 0, 1, 0, {instruction}});
  if (kind > FunctionKind::vector)
    alone.functions.push_back({"", FunctionKind::vector});
  try {
    isa::validate(alone);
  } catch (const InputError &error) {
    std::string_view message = error.what(); // without its place in `alone`
    throw Fault(FindingKind::operand, std::string(message.substr(message.find(": ") + 2)));
  }
  valid.insert(key);
}

int64_t Bridge::issue(const Site &site, int opcode, const tlasim_host::Operands &operands) {
  static_assert(sizeof operands >= sizeof(isa::Command::operands));
  return guarded([&]() -> int64_t {
    isa::Command command{static_cast<Opcode>(opcode)};
    std::copy_n(operands.values, isa::infoOf(command.opcode).requiredOperands(),
                command.operands.begin());
    isa::LocationId location = locate(site);
    if (isForOtherCore(command.opcode))
      return 0;
    check(command);
    return listener->take(command, location);
  });
}

int64_t Bridge::addressOf(int memory, const volatile void *pointer) {
  return windows.addressOf(static_cast<Memory>(memory), reinterpret_cast<uintptr_t>(pointer))
      .bits();
}

void Bridge::callVector(const Site &site, void (*body)(void *), const void *closure, size_t bytes,
                        const tlasim_host::Extent *threads) {
  guarded([&] {
    isa::LocationId location = locate(site);
    isa::Command command{threads != nullptr ? Opcode::CallSimt : Opcode::CallSimd};
    if (isForOtherCore(command.opcode))
      return;
    if (listener->kind() == FunctionKind::cube ||
        !isa::infoOf(command.opcode).existsOn(run.kernel.arch))
      throw Fault(FindingKind::operand, "this core runs no vector functions");
    Closure call{body, std::vector<std::max_align_t>(bytes / sizeof(std::max_align_t) + 1), *place};
    std::memcpy(call.bytes.data(), closure, bytes);
    if (threads != nullptr) {
      command.operands = {0, threads->x, threads->y, threads->z};
      call.place.threads = *threads;
      if (!isa::isThreadBlock({threads->x, threads->y, threads->z}))
        throw Fault(FindingKind::operand,
                    fmt::format("a function takes 1 to {} threads", isa::kMaxSimtThreads));
    }
    auto [entry, isNew] = calledFunctions.try_emplace({location, threads != nullptr});
    if (isNew)
      entry->second = addFunction(
          {threads != nullptr ? fmt::format("{}.simt{}", site.function, site.line) : site.function,
           threads != nullptr ? FunctionKind::simt : FunctionKind::simd});
    command.operands[0] = entry->second;
    listener->takeCall(command, std::move(call), location);
  });
}

void *Bridge::arrayOf(int number, size_t bytes) {
  return guarded([&] {
    isa::Allocation &allocation = native.kernel.allocations.at(number);
    auto [entry, isNew] = arrays.try_emplace({number, bytes});
    bool isCube = listener->kind() == FunctionKind::cube;
    int64_t &end = used[isCube ? 0 : 1][static_cast<size_t>(allocation.memory)];
    int64_t size = bytes > 0 ? static_cast<int64_t>(bytes) : run.launch.dynamicUbBytes;
    if (!isNew) {
      end = std::max(end, entry->second + size);
    } else {
      entry->second = roundUp(end, arrayAlignment(allocation.memory));
      end = entry->second + size;
      if (end > run.chip.capacity(allocation.memory))
        throw Fault(FindingKind::out_of_bounds,
                    fmt::format("with '{}' the arrays need {} bytes of {}, which has {}",
                                allocation.name, end, nameOf(allocation.memory),
                                run.chip.capacity(allocation.memory)),
                    allocation.location);
      if (allocation.bytes == 0) {
        allocation.address = entry->second;
        allocation.bytes = size;
      }
    }
    return windows.pointerTo(allocation.memory, isa::Address(entry->second));
  });
}

void Bridge::print(const Site &site, const char *text) {
  guarded([&] {
    std::string format;
    for (char c : std::string_view(text))
      format.append(c == '{' || c == '}' ? 2 : 1, c);
    if (format.ends_with('\n'))
      format.pop_back();
    auto [entry, isNew] = texts.try_emplace(format, native.kernel.texts.size());
    if (isNew)
      native.kernel.texts.push_back(format);
    listener->take({Opcode::Print, {entry->second}}, locate(site));
  });
}

void Bridge::refuse(const Site &site, const char *message) {
  guarded([&] { throw Fault(FindingKind::operand, message, locate(site)); });
}

} // namespace tlasim::sim
