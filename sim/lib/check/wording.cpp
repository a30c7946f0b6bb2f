#include "check/wording.h"

#include "sim/allocation_ends.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::sim {

using isa::Opcode;
namespace op = isa::op;

namespace {

/// The lines that lead to a location, outermost first.
std::vector<int> pathTo(const isa::Kernel &kernel, isa::LocationId id) {
  std::vector<int> lines;
  for (; id != isa::kNoLocation; id = kernel.locations[id].caller)
    lines.insert(lines.begin(), kernel.locations[id].line);
  return lines.empty() ? std::vector{0} : lines;
}

std::string nameOr(const isa::SyncName *name, int64_t id) {
  return name != nullptr ? fmt::format("'{}'", name->name) : std::to_string(id);
}

} // namespace

std::pair<int, int> linesOf(const isa::Kernel &kernel, isa::LocationId earlier,
                            isa::LocationId later) {
  std::vector<int> one = pathTo(kernel, earlier), other = pathTo(kernel, later);
  auto [first, second] = std::ranges::mismatch(one, other);
  return {first == one.end() ? one.back() : *first, second == other.end() ? other.back() : *second};
}

std::string placeBetween(std::pair<int, int> lines) {
  auto [earlier, later] = lines;
  if (earlier < later)
    return fmt::format("between lines {} and {}", earlier, later);
  return fmt::format("after line {}, before the next iteration reaches line {}", earlier, later);
}

std::string bufferAt(const isa::Kernel &kernel, isa::Memory memory, isa::Address address) {
  if (memory == isa::Memory::gm)
    return kernel.arguments[address.owner()].name;
  const isa::Allocation *owner = AllocationEnds{kernel.allocations}.ownerOf(memory, address);
  return owner != nullptr ? owner->name : std::string(nameOf(memory));
}

std::string nameBytes(const Box &box, const isa::Kernel &kernel, traces::Finding &finding) {
  const isa::Allocation *owner = AllocationEnds{kernel.allocations}.ownerOf(box.memory, box.start);
  finding.buffer = bufferAt(kernel, box.memory, box.start);
  finding.firstByte = box.start.offset() - (owner != nullptr ? owner->address : 0);
  finding.endByte = finding.firstByte + box.bytes;
  return fmt::format("bytes {} to {} of {}'{}'", finding.firstByte, finding.endByte - 1,
                     box.memory == isa::Memory::gm ? "tensor " : "", finding.buffer);
}

traces::FindingLocation locateVectorFunction(const FindingLog &log, const Happening &call) {
  traces::FindingLocation found = log.locate(call.location, "", call.occasion);
  found.note = "in this vector function";
  return found;
}

std::string placeInFunction(const isa::Kernel &kernel, const Interpreter &interpreter) {
  std::string text;
  if (auto [x, y, z] = interpreter.place().thread;
      interpreter.function().kind == isa::FunctionKind::simt)
    text = y == 0 && z == 0 ? fmt::format(" in thread {}", x)
                            : fmt::format(" in thread ({}, {}, {})", x, y, z);
  for (const Interpreter::ActiveLoop &loop : interpreter.loops())
    text += fmt::format(" in iteration {} of the loop at line {}", loop.iteration,
                        pathTo(kernel, interpreter.function().code[loop.header].location).back());
  return text;
}

std::string nameOfSync(const isa::Kernel &kernel, const isa::Command &command) {
  switch (command.opcode) {
  case Opcode::SetFlag:
  case Opcode::WaitFlag: {
    auto flag = command.as<op::SetFlag>();
    if (command.opcode == Opcode::WaitFlag)
      std::swap(flag.pipe, flag.to);
    const auto *name = kernel.findSyncName(isa::SyncKind::flag, flag.id, flag.pipe, flag.to);
    return fmt::format("flag {} from {} to {}", nameOr(name, flag.id), nameOf(flag.pipe),
                       nameOf(flag.to));
  }
  case Opcode::Lock:
  case Opcode::Unlock: {
    int64_t id = command.as<op::Lock>().id;
    return "mutex " + nameOr(kernel.findSyncName(isa::SyncKind::mutex, id), id);
  }
  case Opcode::CrossSet:
  case Opcode::CrossWait: {
    int64_t id = command.as<op::CrossWait>().id;
    return "cross-core flag " + nameOr(kernel.findSyncName(isa::SyncKind::cross_flag, id), id);
  }
  default:
    return fmt::format("the barrier on {}", nameOf(command.pipe()));
  }
}

std::string pipeInPython(isa::Pipe pipe) {
  using enum isa::Pipe;
  std::string_view name = pipe == S ? "SCALAR" : pipe == V ? "VECTOR" : nameOf(pipe);
  return fmt::format("tla.pipes.{}", pipe == M ? "CUBE" : name);
}

std::string times(int64_t count) { return count == 1 ? "once" : fmt::format("{} times", count); }

} // namespace tlasim::sim
