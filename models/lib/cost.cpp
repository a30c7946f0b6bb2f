#include "models/cost.h"

#include "support/arithmetic.h"

#include <algorithm>
#include <cmath>

namespace tlasim::models {

using isa::Opcode;
namespace op = isa::op;

namespace {

/// Fixpipe writes columns at a quarter of its usual rate.
constexpr double kColumnWriteSpeed = 0.25;

int64_t area(int64_t rows, int64_t columns) { return rows > 0 && columns > 0 ? rows * columns : 0; }

Cost transfer(const Chip &chip, Route route, int64_t bytes, double speed = 1) {
  const RouteTiming &timing = chip.route(route);
  if (bytes == 0)
    return {timing.startCycles};
  auto streaming = static_cast<int64_t>(std::ceil(bytes / (timing.bytesPerCycle * speed)));
  return {timing.startCycles + streaming, timing.latencyCycles, bytes};
}

Cost rowsCost(const Chip &chip, Route route, const isa::Command &command) {
  auto copy = command.as<op::CopyGmToL1>();
  return transfer(chip, route, area(copy.rows, copy.bytes));
}

Cost fixpipeCost(const Chip &chip, Route route, const isa::Command &command) {
  auto copy = command.as<op::CopyL0CToL1>();
  double speed = copy.format == isa::FixpipeFormat::dn ? kColumnWriteSpeed : 1;
  // One element of a byte takes as long as one of two.
  if (isa::bitsOf(copy.to) <= 8)
    speed /= 2;
  // Each vector core has its own port.
  if (route == Route::l0c_to_ub && command.as<op::CopyL0CToUb>().target >= isa::UbTarget::split_m)
    speed *= 2;
  return transfer(chip, route, isa::bytesOf(copy.to, area(copy.m, copy.n)), speed);
}

CubeFormat cubeFormatOf(const isa::Command &command) {
  auto mmad = command.as<op::Mmad>();
  switch (isa::bitsOf(mmad.aType)) {
  case 4:
    return CubeFormat::b4;
  case 8:
    return CubeFormat::b8;
  case 16:
    return CubeFormat::b16;
  default:
    return mmad.hf32 == isa::Hf32::off ? CubeFormat::f32 : CubeFormat::hf32;
  }
}

Cost mmadCost(const Chip &chip, const isa::Command &command) {
  auto mmad = command.as<op::Mmad>();
  if (mmad.m <= 0 || mmad.k <= 0 || mmad.n <= 0)
    return {chip.mmadStartCycles};
  int64_t macs = roundUp(mmad.m, isa::kFractalRows) * roundUp(mmad.n, isa::kFractalRows) *
                 roundUp(mmad.k, isa::elementsPerBlock(mmad.aType));
  int64_t rate = chip.macsPerCycle[static_cast<size_t>(cubeFormatOf(command))];
  return {chip.mmadStartCycles + ceilDiv(macs, rate)};
}

VectorClass vectorClassOf(Opcode opcode) {
  using enum Opcode;
  // clang-format off
  switch (opcode) {
  case VAdd: case VSub: case VAddS: return VectorClass::add;
  case VMul: case VMulS: return VectorClass::multiply;
  case VAbs: case VNeg: case VMov: case PMov: return VectorClass::move;
  case VExp: return VectorClass::exp;
  case VDiv: case VSqrt: return VectorClass::divide;
  case VLog: return VectorClass::log;
  case VCast: return VectorClass::cast;
  case VReduceAdd: return VectorClass::reduce_add;
  case VReduceMax: case VReduceMin: return VectorClass::reduce_max;
  case VBroadcast: case VSqueeze: case VInterleave: case VDeinterleave: return VectorClass::shuffle;
  case VLoad: case VLoadPair: case PLoad: case VReload: case PReload: return VectorClass::load;
  case VGather: case VLoadBlocks: return VectorClass::gather;
  case VStore: case PStore: case VSpill: case PSpill: case MemBar: return VectorClass::store;
  case VStoreBlocks: return VectorClass::scatter;
  default: return VectorClass::logic;
  }
  // clang-format on
}

} // namespace

Cost costOf(const Chip &chip, const isa::Command &command) {
  switch (command.opcode) {
  case Opcode::CopyGmToUb:
    return rowsCost(chip, Route::gm_to_ub, command);
  case Opcode::CopyUbToGm:
    return rowsCost(chip, Route::ub_to_gm, command);
  case Opcode::CopyUbToL1:
    return rowsCost(chip, Route::ub_to_l1, command);
  case Opcode::CopyGmToL1:
    return rowsCost(chip, Route::gm_to_l1, command);
  case Opcode::CopyGmToL1Nd2Nz:
  case Opcode::CopyGmToL1Dn2Nz: {
    auto copy = command.as<op::CopyGmToL1Nd2Nz>();
    return transfer(chip, Route::gm_to_l1, isa::bytesOf(copy.type, area(copy.rows, copy.columns)));
  }
  case Opcode::FillL1: {
    auto fill = command.as<op::FillL1>();
    return transfer(chip, Route::fill_l1, area(fill.rows, fill.bytes));
  }
  case Opcode::CopyL1ToL0A:
  case Opcode::CopyL1ToL0B: {
    auto copy = command.as<op::CopyL1ToL0A>();
    return transfer(chip, Route::l1_to_l0, area(copy.mStep, copy.kStep) * isa::kFractalBytes);
  }
  case Opcode::CopyL1ToL0AMx:
  case Opcode::CopyL1ToL0BMx: {
    auto copy = command.as<op::CopyL1ToL0AMx>();
    return transfer(chip, Route::l1_to_scales, area(copy.xStep, copy.yStep) * isa::kBlockBytes);
  }
  case Opcode::CopyL0CToGm:
    return fixpipeCost(chip, Route::l0c_to_gm, command);
  case Opcode::CopyL0CToL1:
    return fixpipeCost(chip, Route::l0c_to_l1, command);
  case Opcode::CopyL0CToUb:
    return fixpipeCost(chip, Route::l0c_to_ub, command);
  case Opcode::Mmad:
  case Opcode::MmadMx:
    return mmadCost(chip, command);
  default:
    return {};
  }
}

VectorCost vectorCostOf(const Chip &chip, Opcode opcode, isa::DType type) {
  using enum VectorClass;
  VectorClass kind = vectorClassOf(opcode);
  const VectorTiming::Class &timing = chip.vector.classes[static_cast<size_t>(kind)];
  VectorCost cost{VectorPort::compute, timing.issueCycles, timing.latencyCycles};
  if (kind >= load)
    cost.port = kind >= store ? VectorPort::store : VectorPort::load;
  if ((kind == add || kind == multiply) && !isa::isFloat(type))
    cost.issueCycles *= chip.vector.integerFactor;
  // These units take a fixed number of lanes a cycle, whatever their width.
  if ((kind == exp || kind == divide || kind == log) && isa::bitsOf(type) < 32) {
    cost.latencyCycles += cost.issueCycles;
    cost.issueCycles *= 2;
  }
  if (opcode == Opcode::VLoadPair || opcode == Opcode::VInterleave ||
      opcode == Opcode::VDeinterleave)
    cost.issueCycles *= 2;
  return cost;
}

} // namespace tlasim::models
