#pragma once

#include "isa/address.h"
#include "isa/opcode.h"

#include <array>
#include <cstdint>

namespace tlasim::isa {

/// An instruction whose scalar registers have been read, as a pipe receives it. Results and
/// vector and mask operands hold their register's number, or kAllLanes. REST is left out.
struct Command {
  static constexpr size_t kMaxOperands = 16;

  Opcode opcode{};
  std::array<int64_t, kMaxOperands> operands{};

  /// The operands by name, such as `command.as<op::Mmad>().k`.
  template <class Op> Op as() const { return Op{{operands.data()}}; }

  /// The queue of an instruction whose unit is a pipe or SYNC.
  Pipe pipe() const {
    Unit unit = infoOf(opcode).unit;
    return unit == Unit::SYNC ? static_cast<Pipe>(operands[0]) : static_cast<Pipe>(unit);
  }
};

constexpr int64_t kAllLanes = -1;

/// One struct per row of the table. Rows with the same operands can be read as each other.
namespace op {

/// Members are initialised in order, so each takes the next operand.
struct Reader {
  const int64_t *next;
  template <class T> T take() { return static_cast<T>(*next++); }
};

#define INSTRUCTION(Name, mnemonic, unit, functions, chips, operands, meaning)                     \
  struct Name {                                                                                    \
    Reader reader;                                                                                 \
    operands                                                                                       \
  };
#define TLASIM_FIELD(Type, name) Type name = reader.take<Type>();
#define SDEF(name) TLASIM_FIELD(int64_t, name)
#define VDEF(name) TLASIM_FIELD(int64_t, name)
#define PDEF(name) TLASIM_FIELD(int64_t, name)
#define INT(name) TLASIM_FIELD(int64_t, name)
#define ADDR(name) TLASIM_FIELD(Address, name)
#define VUSE(name) TLASIM_FIELD(int64_t, name)
#define PUSE(name) TLASIM_FIELD(int64_t, name)
#define MASK(name) TLASIM_FIELD(int64_t, name)
#define REST(name)
#define CONST(name) TLASIM_FIELD(int64_t, name)
#define ENUM(Type, name) TLASIM_FIELD(Type, name)
#define REF(Table, name) TLASIM_FIELD(int64_t, name)
#include "isa/instructions.def"
#undef TLASIM_FIELD

} // namespace op
} // namespace tlasim::isa
