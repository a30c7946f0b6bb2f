#include "models/cost.h"

#include "support/arithmetic.h"
#include "ub_cost.h"

#include <algorithm>
#include <cmath>

namespace tlasim::models {

using isa::Opcode;
namespace op = isa::op;

namespace {

int64_t area(int64_t rows, int64_t columns) { return rows > 0 && columns > 0 ? rows * columns : 0; }

Cost transfer(const Chip &chip, Route route, int64_t bytes, double speed = 1) {
  const RouteTiming &timing = chip.route(route);
  if (bytes == 0)
    return {timing.startCycles};
  auto streaming = static_cast<int64_t>(std::ceil(bytes / (timing.bytesPerCycle * speed)));
  return {timing.startCycles + streaming, timing.latencyCycles, bytes, route};
}

Cost rowsCost(const Chip &chip, Route route, const isa::Command &command) {
  auto copy = command.as<op::CopyGmToL1>();
  return transfer(chip, route, area(copy.rows, copy.bytes));
}

Cost fixpipeCost(const Chip &chip, Route route, const isa::Command &command) {
  auto copy = command.as<op::CopyL0CToL1>();
  double speed = copy.format == isa::FixpipeFormat::dn ? chip.fixpipeColumnSpeed : 1;
  // One element of a byte takes as long as one of two.
  if (isa::bitsOf(copy.to) <= 8)
    speed /= 2;
  // Each vector core has its own port.
  if (route == Route::l0c_to_ub && command.as<op::CopyL0CToUb>().target >= isa::UbTarget::split_m)
    speed *= 2;
  return transfer(chip, route, isa::bytesOf(copy.to, area(copy.m, copy.n)), speed);
}

/// By one of the 910B's loads into L0.
int64_t loadedBytes(const isa::Command &command) {
  if (command.opcode >= Opcode::LoadL0AMatrix) {
    auto load = command.as<op::LoadL0AMatrix>();
    return isa::bytesOf(isa::DType::f32, area(roundUp(load.rows, isa::kFractalRows),
                                              roundUp(load.columns, isa::kFractalRows)));
  }
  auto load = command.as<op::LoadL0ATransposed>();
  bool inPairs = command.opcode >= Opcode::LoadL0ATransposed && isa::bitsOf(load.type) == 8;
  return area(load.repeats, inPairs ? 2 : 1) * isa::kFractalBytes;
}

Cost mmadCost(const Chip &chip, const isa::Command &command) {
  auto mmad = command.as<op::Mmad>();
  if (mmad.m <= 0 || mmad.k <= 0 || mmad.n <= 0)
    return {chip.mmadStartCycles};
  int64_t macs = roundUp(mmad.m, isa::kFractalRows) * roundUp(mmad.n, isa::kFractalRows) *
                 roundUp(mmad.k, isa::elementsPerBlock(mmad.aType));
  int64_t rate = chip.macsPerCycle[static_cast<size_t>(cubeFormatOf(command))];
  return {chip.mmadStartCycles + ceilDiv(macs, rate), chip.mmadLatencyCycles};
}

VectorClass vectorClassOf(Opcode opcode) {
  using enum Opcode;
  // clang-format off
  switch (opcode) {
  case VAdd: case VSub: case VAddS: return VectorClass::add;
  case VMul: case VMulS: return VectorClass::multiply;
  case PSet: case PTail: case PAnd: case POr: case PXor: case PNot: case PMov: return VectorClass::mask;
  case VAbs: case VNeg: case VMov: return VectorClass::move;
  case VExp: return VectorClass::exp;
  case VDiv: case VSqrt: return VectorClass::divide;
  case VLog: return VectorClass::log;
  case VCast: return VectorClass::cast;
  case VReduceAdd: return VectorClass::reduce_add;
  case VReduceMax: case VReduceMin: return VectorClass::reduce_max;
  case VBroadcast: case VSqueeze: case VInterleave: case VDeinterleave: return VectorClass::shuffle;
  case VLoad: case VLoadPair: case PLoad: case VReload: case PReload: case Load: return VectorClass::load;
  case VGather: case VLoadBlocks: return VectorClass::gather;
  case VStore: case PStore: case VSpill: case PSpill: case Store: return VectorClass::store;
  case VStoreBlocks: return VectorClass::scatter;
  default: return VectorClass::logic;
  }
  // clang-format on
}

VectorUnit unitOf(VectorClass kind) {
  using enum VectorClass;
  // clang-format off
  switch (kind) {
  case mask: return VectorUnit::mask;
  case exp: case divide: case log: return VectorUnit::special;
  case reduce_add: case reduce_max: case shuffle: return VectorUnit::crossLane;
  case load: case gather: return VectorUnit::load;
  case store: case scatter: return VectorUnit::store;
  default: return VectorUnit::lanes;
  }
  // clang-format on
}

} // namespace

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
  case Opcode::LoadL0A:
  case Opcode::LoadL0ATransposed:
  case Opcode::LoadL0AMatrix:
    return transfer(chip, Route::l1_to_l0, loadedBytes(command));
  case Opcode::LoadL0B:
  case Opcode::LoadL0BTransposed:
  case Opcode::LoadL0BMatrix:
    return transfer(chip, Route::l1_to_l0, loadedBytes(command), chip.l0bSpeed);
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
    return isa::isUbToUb(command.opcode) ? ubCost(chip.ubVector, command) : Cost();
  }
}

VectorCost vectorCostOf(const Chip &chip, Opcode opcode, isa::DType type) {
  const VectorTiming &timing = chip.vector;
  VectorClass kind = vectorClassOf(opcode);
  VectorCost cost{timing.classes[static_cast<size_t>(kind)], unitOf(kind)};
  if ((kind == VectorClass::add || kind == VectorClass::multiply) && !isa::isFloat(type))
    cost.issueCycles *= timing.integerFactor;
  // This unit takes a fixed number of lanes a cycle, whatever their width.
  if (cost.unit == VectorUnit::special && isa::bitsOf(type) < 32) {
    double secondHalf = cost.issueCycles * static_cast<double>(timing.issueWidth);
    cost.latencyCycles += secondHalf;
    cost.forwardCycles += secondHalf;
    cost.issueCycles *= 2;
  }
  if (opcode == Opcode::VLoadPair || opcode == Opcode::VInterleave ||
      opcode == Opcode::VDeinterleave)
    cost.issueCycles *= 2;
  if (cost.unit > VectorUnit::mask && cost.unit < VectorUnit::load)
    cost.slotCycles =
        std::max(1 / static_cast<double>(timing.issueWidth), cost.latencyCycles / timing.inFlight);
  return cost;
}

} // namespace tlasim::models
