#include "sim/interpreter.h"

#include "budget/loop_watch.h"
#include "index/address_flow.h"
#include "index/wrap_log.h"
#include "isa/scalar.h"
#include "isa/wrap.h"
#include "sim/fault.h"
#include "sim/simulate.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace tlasim::sim {

using isa::Opcode;

namespace {

constexpr uint32_t kBackEdgesPerSample = 8;

bool withinRange(int64_t index, int64_t stop, int64_t step) {
  return step > 0 ? index < stop : index > stop;
}

int64_t readArgument(const ArgumentValue &value, int64_t argument, isa::ArgumentField field,
                     int64_t index) {
  switch (field) {
  case isa::ArgumentField::shape:
    return value.layout.shape[index];
  case isa::ArgumentField::stride:
    return value.layout.stride[index];
  case isa::ArgumentField::origin:
    return value.layout.origin[index];
  default:
    return value.layout.rank() == 0 ? value.scalar : isa::Address::of(argument, 0).bits();
  }
}

} // namespace

DecodedFunction::DecodedFunction(const isa::Kernel &kernel, const isa::Function &function)
    : function(function), initialFrame(function.scalarRegisters) {
  std::unordered_map<int64_t, uint32_t> constantSlots;
  auto slotOfConstant = [&](int64_t value) {
    auto [entry, isNew] = constantSlots.try_emplace(value, initialFrame.size());
    if (isNew)
      initialFrame.push_back(value);
    return entry->second;
  };

  std::vector<bool> reachesAddress = addressRegisters(kernel, function);
  std::vector<uint32_t> open;
  for (const isa::Instruction &instruction : function.code) {
    const isa::OpcodeInfo &info = isa::infoOf(instruction.opcode);
    Step step{instruction.opcode,
              info.unit == isa::Unit::PURE || info.unit == isa::Unit::CONTROL,
              {},
              static_cast<uint8_t>(info.requiredOperands())};
    for (size_t i = 0; i < step.operandCount; ++i) {
      const isa::Operand &operand = instruction.operands[i];
      isa::OperandKind kind = info.operands[i].kind;
      bool inFrame = operand.isRegister && (kind == isa::OperandKind::Scalar ||
                                            (kind == isa::OperandKind::ScalarDef && step.isLocal));
      step.slots[i] = inFrame ? operand.value : slotOfConstant(operand.value);
      if (info.operands[i].name == "type")
        step.type = static_cast<isa::DType>(operand.value);
    }
    step.isIndex = isa::isArithmetic(step.opcode) && reachesAddress[step.slots[0]] &&
                   (step.type == isa::DType::i32 || step.opcode == Opcode::Convert);
    if (step.opcode == Opcode::Addr) {
      int64_t owner = instruction.operands[1].value;
      step.opcode = Opcode::Mov;
      step.slots[1] =
          slotOfConstant(isa::Address::of(owner, kernel.allocations[owner].address).bits());
    }

    auto here = static_cast<uint32_t>(steps.size());
    if (step.opcode == Opcode::While || step.opcode == Opcode::Else || step.opcode == Opcode::End)
      step.partner = open.back();
    if (step.opcode == Opcode::Else || step.opcode == Opcode::End) {
      steps[open.back()].partner = here;
      open.pop_back();
    }
    if (step.opcode == Opcode::For || step.opcode == Opcode::Loop || step.opcode == Opcode::If ||
        step.opcode == Opcode::Else)
      open.push_back(here);
    steps.push_back(step);
  }
}

Interpreter::Interpreter(const DecodedFunction &code, const ExecutionContext &context,
                         std::span<const int64_t> parameters, LoopWatch *watch)
    : code(&code), context(context), watch(watch), frame(code.initialFrame) {
  std::copy(parameters.begin(), parameters.end(), frame.begin());
}

const isa::Instruction *Interpreter::next() {
  while (position < code->steps.size()) {
    const DecodedFunction::Step &step = code->steps[position++];
    ++executedCount;
    if (marks.isActive()) [[unlikely]]
      marks.spread(code->function.code[position - 1], frame);
    if (follower) [[unlikely]]
      follower->before(code->function.code[position - 1], *this);
    if (!step.isLocal)
      return &code->function.code[position - 1];
    if (step.opcode >= Opcode::For)
      runControl(step);
    else
      frame[step.slots[0]] = compute(step);
  }
  return nullptr;
}

isa::Command Interpreter::command() const {
  const DecodedFunction::Step &step = code->steps[position - 1];
  isa::Command command{step.opcode};
  for (size_t i = 0; i < step.operandCount; ++i)
    command.operands[i] = frame[step.slots[i]];
  return command;
}

void Interpreter::readRest(std::vector<int64_t> &values) const {
  const auto &operands = code->function.code[position - 1].operands;
  values.clear();
  for (size_t i = code->steps[position - 1].operandCount; i < operands.size(); ++i)
    values.push_back(operands[i].isRegister ? frame[operands[i].value] : operands[i].value);
}

int64_t Interpreter::compute(const DecodedFunction::Step &step) {
  auto input = [&](size_t i) { return frame[step.slots[i + 1]]; };
  auto bits = [&](size_t i) { return static_cast<uint64_t>(input(i)); };
  switch (step.opcode) {
  case Opcode::Mov:
    return input(0);
  case Opcode::Arg:
    return readArgument(context.arguments[input(0)], input(0),
                        static_cast<isa::ArgumentField>(input(1)), input(2));
  case Opcode::BlockIdx:
    return context.block;
  case Opcode::BlockNum:
    return context.blockCount;
  case Opcode::SubBlockIdx:
    return context.subBlock;
  case Opcode::ThreadIdx:
    return context.thread[input(0)];
  default:
    break;
  }
  // Address arithmetic is most of the work.
  auto narrowed = [&](uint64_t exact) {
    int64_t result = isa::toRegister(step.type, exact);
    if (result != static_cast<int64_t>(exact) && step.isIndex) [[unlikely]]
      noteWrap();
    return result;
  };
  if (step.opcode == Opcode::Add && !isa::isFloat(step.type))
    return narrowed(bits(1) + bits(2));
  if (step.opcode == Opcode::Mul && !isa::isFloat(step.type))
    return narrowed(bits(1) * bits(2));
  if (step.opcode == Opcode::Sub && !isa::isFloat(step.type))
    return narrowed(bits(1) - bits(2));

  std::array<int64_t, 4> inputs{};
  for (size_t i = 0; i + 1 < step.operandCount; ++i)
    inputs[i] = input(i);
  std::optional<int64_t> result = isa::evaluate(step.opcode, inputs.data());
  if (!result)
    fail("integer division by zero");
  if (step.isIndex && isa::wrapsInt32(step.opcode, inputs.data()))
    noteWrap();
  return *result;
}

void Interpreter::noteWrap() {
  if (follower || wraps == nullptr)
    return;
  follower = wraps->newFollower();
  follower->before(*current(), *this);
}

void Interpreter::runControl(const DecodedFunction::Step &step) {
  auto operand = [&](size_t i) { return frame[step.slots[i]]; };
  switch (step.opcode) {
  case Opcode::For: {
    ++startedLoops;
    ActiveLoop loop{position - 1, 0, operand(1), operand(2), operand(3)};
    if (loop.step == 0)
      fail("the loop's step is zero, or a bound does not fit its Int32 index");
    if (withinRange(loop.index, loop.stop, loop.step)) {
      activeLoops.push_back(loop);
      frame[step.slots[0]] = loop.index;
    } else {
      position = step.partner + 1;
    }
    break;
  }
  case Opcode::Loop:
    ++startedLoops;
    activeLoops.push_back({position - 1});
    break;
  case Opcode::While:
    if (operand(0) == 0) {
      activeLoops.pop_back();
      position = code->steps[step.partner].partner + 1;
    }
    break;
  case Opcode::If:
    if (operand(0) == 0)
      position = step.partner + 1;
    break;
  case Opcode::Else:
    position = step.partner + 1;
    break;
  default:
    closeBlock(step);
  }
}

void Interpreter::closeBlock(const DecodedFunction::Step &step) {
  const DecodedFunction::Step &header = code->steps[step.partner];
  if (header.opcode != Opcode::For && header.opcode != Opcode::Loop)
    return;
  ActiveLoop &loop = activeLoops.back();
  if (header.opcode == Opcode::For) {
    if (__builtin_add_overflow(loop.index, loop.step, &loop.index) ||
        !withinRange(loop.index, loop.stop, loop.step)) {
      activeLoops.pop_back();
      return;
    }
    frame[header.slots[0]] = loop.index;
    ++loop.iteration;
  } else if (++loop.iteration % LoopWatch::kRoundsPerLook == 0 && watch != nullptr) {
    watch->look(*this);
  }
  position = step.partner + 1;
  if (++backEdges % kBackEdgesPerSample != 0)
    return;
  sampledLoop = step.partner;
  if (backEdges % LoopWatch::kBackEdgesPerCheck == 0 && watch != nullptr)
    watch->check(*this);
}

std::optional<isa::LocationId> Interpreter::takeBusyLoop() {
  if (backEdges - std::exchange(backEdgesTaken, backEdges) < kBackEdgesPerSample)
    return std::nullopt;
  return code->function.code[sampledLoop].location;
}

void Interpreter::fail(const char *message) const {
  throw Fault(traces::FindingKind::operand, message, code->function.code[position - 1].location);
}

} // namespace tlasim::sim
