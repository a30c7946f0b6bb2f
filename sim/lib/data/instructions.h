#pragma once

#include "data/footprint_builder.h"
#include "isa/command.h"
#include "sim/core_memory.h"

#include <boost/container/static_vector.hpp>

#include <vector>

/// Each family of instructions is a struct that its rows of the table decode into, a `describe`
/// that checks it and states its bytes, and a `run` that touches those bytes alone.
namespace tlasim::sim {

/// Plain rows, from one memory to another.
struct RowCopy {
  /// What completes the last 32-byte block of a row.
  enum class Padding : uint8_t { None, Source, Zeros, FirstElement };

  isa::Memory to, from;
  isa::Address dst, src;
  int64_t rows, bytes, srcStride, dstStride;
  Padding padding = Padding::None;
  isa::DType type = isa::DType::u8;
  isa::Atomic atomic = isa::Atomic::none;
};

/// Scale fractals from L1, for the operand in L0A or L0B.
struct ScaleLoad : isa::op::CopyL1ToL0AMx {
  isa::Memory to;
};

/// From global memory into zN.
struct FractalCopy : isa::op::CopyGmToL1Nd2Nz {
  bool columnMajor;
};

/// From L1 into L0A or L0B.
struct OperandLoad : isa::op::CopyL1ToL0A {
  isa::Memory to;
};

/// The same on the 910B: fractals or squares that lie evenly apart.
struct FractalRun : isa::op::LoadL0A {
  isa::Memory to;
  /// The size of an element if the squares are transposed, else zero.
  int64_t transposedBytes = 0;
  int64_t halfStride = 0;
};

/// The same on the 910B: a whole matrix of 32-bit elements, transposed.
struct MatrixLoad : isa::op::LoadL0AMatrix {
  isa::Memory to;
};

struct Mmad : isa::op::MmadMx {
  bool scaled;
  isa::Hf32 hf32 = isa::Hf32::off;
  isa::LeftLayout aLayout = isa::LeftLayout::zN;
};

struct Fixpipe : isa::op::CopyL0CToL1 {
  isa::Memory memory;
  isa::Atomic atomic = isa::Atomic::none;
  isa::UbTarget target = isa::UbTarget::aiv0;
};

struct Rectangle {
  int64_t row, column, rows, columns;
};

/// What one destination of a fixpipe receives.
struct Share {
  Rectangle source;
  int subBlock;
};

boost::container::static_vector<Share, 2> sharesOf(const Fixpipe &fixpipe);
/// From `dst` to the element at this place in its share.
int64_t targetOffset(const Fixpipe &fixpipe, int64_t row, int64_t column);
/// One for each column of whole fractals, or none.
std::vector<float> readScales(const Fixpipe &fixpipe, const CoreMemory &memory);

void describe(const RowCopy &copy, FootprintBuilder &out);
void describe(const isa::op::FillL1 &fill, FootprintBuilder &out);
void describe(const ScaleLoad &load, FootprintBuilder &out);
void describe(const FractalCopy &copy, FootprintBuilder &out);
void describe(const OperandLoad &load, FootprintBuilder &out);
void describe(const FractalRun &load, FootprintBuilder &out);
void describe(const MatrixLoad &load, FootprintBuilder &out);
void describe(const Mmad &mmad, FootprintBuilder &out);
void describe(const Fixpipe &fixpipe, FootprintBuilder &out);

void run(const RowCopy &copy, const CoreMemory &memory);
void run(const isa::op::FillL1 &fill, const CoreMemory &memory);
void run(const ScaleLoad &load, const CoreMemory &memory);
void run(const FractalCopy &copy, const CoreMemory &memory);
void run(const OperandLoad &load, const CoreMemory &memory);
void run(const FractalRun &load, const CoreMemory &memory);
void run(const MatrixLoad &load, const CoreMemory &memory);
void run(const Mmad &mmad, const CoreMemory &memory);
void run(const Fixpipe &fixpipe, const CoreMemory &memory);

/// Where the MX scales of the operand at this L0 address lie in their own memory.
constexpr isa::Address scaleAddress(isa::Address operand) {
  return isa::Address::of(operand.owner(), operand.offset() >> 4);
}

/// One row of an accumulator fractal.
constexpr int64_t kAccumulatorRowBytes = isa::kFractalRows * 4;

} // namespace tlasim::sim
