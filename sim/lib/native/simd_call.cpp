#include "isa/scalar.h"
#include "native/vector_calls.h"

#include <cstring>

namespace tlasim::sim {

using isa::Memory;
using isa::Opcode;

namespace {

/// Scalars that the C++ reads must hold what the function has stored so far. Then, and only then,
/// its instructions are tried on a copy of UB.
class SimdRecorder final : public Listener {
public:
  SimdRecorder(Bridge &bridge, CoreId core)
      : bridge(bridge), core(core), view(bridge.run.memories.of(core)), home(ub()) {
    view.shadow = nullptr;
    bridge.windows.show(home);
  }

  isa::FunctionKind kind() const override { return isa::FunctionKind::simd; }

  int64_t take(const isa::Command &command, isa::LocationId location) override {
    latest = location;
    recordRawStores();
    int64_t result = line.add(command.opcode, command.operands.data(), location);
    noteStore(command);
    if (command.opcode == Opcode::Load)
      return load(command.as<isa::op::Load>());
    if (command.opcode == Opcode::MemBar && !stored.empty()) {
      isa::AccessClass later = command.as<isa::op::MemBar>().later;
      if (later == isa::AccessClass::scalar_load || later == isa::AccessClass::scalar_all)
        catchUp();
    }
    return result;
  }

  /// They become instructions, to keep their place among the others.
  void recordRawStores() {
    if (!bridge.windows.hasWrites())
      return;
    copyUb();
    bridge.windows.close(
        [&](const Windows::Change &change) {
          bridge.checkRawStore(change);
          for (int64_t i = 0; i < std::ssize(change.bytes); ++i) {
            std::array operands{static_cast<int64_t>(isa::DType::u8),
                                static_cast<int64_t>(change.memory), (change.start + i).bits(),
                                std::to_integer<int64_t>(change.bytes[i])};
            line.add(Opcode::Store, operands.data(), latest);
          }
          std::ranges::copy(change.bytes, view.at(change.memory, change.start));
        },
        [&](int64_t offset, int64_t bytes) { bridge.markWritten(core, offset, bytes); });
    bridge.windows.show(ub());
  }

  StraightLine line;

private:
  struct Stored {
    Memory memory;
    int64_t begin, end;
  };

  std::span<std::byte> &ub() { return view.onChip[static_cast<size_t>(Memory::ub)]; }

  /// Its bytes, or more.
  void noteStore(const isa::Command &command) {
    namespace op = isa::op;
    auto note = [&](Memory memory, isa::Address start, int64_t bytes) {
      stored.push_back({memory, start.offset(), start.offset() + bytes});
    };
    if (command.opcode == Opcode::Store)
      note(command.as<op::Store>().memory, command.as<op::Store>().dst,
           isa::bytesOf(command.as<op::Store>().type));
    else if (command.opcode == Opcode::VStore)
      note(Memory::ub, command.as<op::VStore>().dst, isa::kVectorBytes);
    else if (command.opcode == Opcode::PStore)
      note(Memory::ub, command.as<op::PStore>().dst, isa::kBlockBytes);
    else if (command.opcode == Opcode::VStoreBlocks)
      note(Memory::ub, command.as<op::VStoreBlocks>().dst,
           7 * command.as<op::VStoreBlocks>().stride + isa::kBlockBytes);
  }

  int64_t load(const isa::op::Load &load) {
    int64_t bytes = isa::bytesOf(load.type), begin = load.src.offset();
    bridge.run.addresses.checkBounds({{load.memory, load.src, bytes}, AccessKind::Read});
    if (std::ranges::any_of(stored, [&](const Stored &store) {
          return store.memory == load.memory &&
                 (load.memory == Memory::gm || (store.begin < begin + bytes && begin < store.end));
        }))
      catchUp();
    uint64_t bits = 0;
    std::memcpy(&bits, view.at(load.memory, load.src), bytes);
    return isa::toRegister(load.type, bits);
  }

  void copyUb() {
    if (!scratch.empty())
      return;
    scratch.resize((home.size() + kOverReadSlack) / sizeof(Aligned) + 1);
    ub() = std::as_writable_bytes(std::span(scratch)).first(home.size());
    std::ranges::copy(home, ub().begin());
  }

  void catchUp() {
    const Run &run = bridge.run;
    bridge.windows.discard();
    copyUb();
    std::ranges::copy(home, ub().begin());
    isa::Kernel alone{.arch = run.kernel.arch, .functions = {line.toFunction("")}};
    VectorUnit(alone, run.chip, [&](const Access &access) { run.addresses.checkBounds(access); },
               {})
        .runNow({Opcode::CallSimd}, line.arguments(), view);
    stored.clear();
    bridge.windows.show(ub());
  }

  struct alignas(64) Aligned {
    std::byte bytes[64];
  };

  Bridge &bridge;
  CoreId core;
  /// The core's memories, with the copy of UB once there is one.
  CoreMemory view;
  const std::span<std::byte> home;
  std::vector<Aligned> scratch;
  /// Since the copy was last brought up to date.
  std::vector<Stored> stored;
  isa::LocationId latest = isa::kNoLocation;
};

} // namespace

StraightLine recordSimdCall(Bridge &bridge, Fiber &fiber, CoreId core, Closure &closure) {
  SimdRecorder recorder(bridge, core);
  fiber.start([&] { closure.run(); });
  bridge.resume(fiber, core, closure.place, recorder);
  recorder.recordRawStores();
  bridge.windows.discard();
  return std::move(recorder.line);
}

} // namespace tlasim::sim
