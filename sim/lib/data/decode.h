#pragma once

#include "data/instructions.h"

namespace tlasim::sim {

inline RowCopy decodeRows(const isa::Command &command, isa::Memory to, isa::Memory from,
                          RowCopy::Padding padding, isa::DType type = isa::DType::u8,
                          isa::Atomic atomic = isa::Atomic::none) {
  auto rows = command.as<isa::op::CopyUbToL1>();
  return {to,      from, rows.dst, rows.src, rows.rows, rows.bytes, rows.srcStride, rows.dstStride,
          padding, type, atomic};
}

/// Hands a copy, fill or mmad to `visit` as the struct of its family. Ignores all else.
template <class Visitor> void decode(const isa::Command &command, Visitor visit) {
  namespace op = isa::op;
  using isa::Memory;
  using isa::Opcode;
  using enum RowCopy::Padding;
  switch (command.opcode) {
  case Opcode::CopyGmToUb:
    return visit(decodeRows(command, Memory::ub, Memory::gm, FirstElement,
                            command.as<op::CopyGmToUb>().type));
  case Opcode::CopyUbToGm: {
    auto copy = command.as<op::CopyUbToGm>();
    return visit(decodeRows(command, Memory::gm, Memory::ub, None, copy.type, copy.atomic));
  }
  case Opcode::CopyUbToL1:
    return visit(decodeRows(command, Memory::l1, Memory::ub, Source));
  case Opcode::CopyGmToL1:
    return visit(decodeRows(command, Memory::l1, Memory::gm, Zeros));
  case Opcode::CopyGmToL1Nd2Nz:
    return visit(FractalCopy{command.as<op::CopyGmToL1Nd2Nz>(), false});
  case Opcode::CopyGmToL1Dn2Nz:
    return visit(FractalCopy{command.as<op::CopyGmToL1Nd2Nz>(), true});
  case Opcode::FillL1:
    return visit(command.as<op::FillL1>());
  case Opcode::CopyL1ToL0A:
    return visit(OperandLoad{command.as<op::CopyL1ToL0A>(), Memory::l0a});
  case Opcode::CopyL1ToL0B:
    return visit(OperandLoad{command.as<op::CopyL1ToL0A>(), Memory::l0b});
  case Opcode::LoadL0A:
    return visit(FractalRun{command.as<op::LoadL0A>(), Memory::l0a});
  case Opcode::LoadL0B:
    return visit(FractalRun{command.as<op::LoadL0A>(), Memory::l0b});
  case Opcode::LoadL0ATransposed:
  case Opcode::LoadL0BTransposed: {
    auto load = command.as<op::LoadL0ATransposed>();
    return visit(FractalRun{command.as<op::LoadL0A>(),
                            command.opcode == Opcode::LoadL0ATransposed ? Memory::l0a : Memory::l0b,
                            isa::bytesOf(load.type), load.halfStride});
  }
  case Opcode::LoadL0AMatrix:
    return visit(MatrixLoad{command.as<op::LoadL0AMatrix>(), Memory::l0a});
  case Opcode::LoadL0BMatrix:
    return visit(MatrixLoad{command.as<op::LoadL0AMatrix>(), Memory::l0b});
  case Opcode::CopyL1ToL0AMx:
    return visit(ScaleLoad{command.as<op::CopyL1ToL0AMx>(), Memory::l0a_mx});
  case Opcode::CopyL1ToL0BMx:
    return visit(ScaleLoad{command.as<op::CopyL1ToL0AMx>(), Memory::l0b_mx});
  case Opcode::CopyL0CToGm:
    return visit(
        Fixpipe{command.as<op::CopyL0CToL1>(), Memory::gm, command.as<op::CopyL0CToGm>().atomic});
  case Opcode::CopyL0CToL1:
    return visit(Fixpipe{command.as<op::CopyL0CToL1>(), Memory::l1});
  case Opcode::CopyL0CToUb:
    return visit(Fixpipe{command.as<op::CopyL0CToL1>(), Memory::ub, isa::Atomic::none,
                         command.as<op::CopyL0CToUb>().target});
  case Opcode::Mmad:
    return visit(Mmad{command.as<op::MmadMx>(), false, command.as<op::Mmad>().hf32,
                      command.as<op::Mmad>().aLayout});
  case Opcode::MmadMx:
    return visit(Mmad{command.as<op::MmadMx>(), true});
  default:
    return;
  }
}

} // namespace tlasim::sim
