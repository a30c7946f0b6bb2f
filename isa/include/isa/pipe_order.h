#pragma once

#include "isa/types.h"

#include <array>

namespace tlasim::isa {

/// Below this many whole fractals of C, the next mmad may overtake this one.
constexpr int64_t kSelfOrderingFractals = 10;

/// When an instruction has surely finished before the next one of its pipe starts.
enum class PipeOrder : uint8_t {
  Never,
  Always,
  /// If it is an mmad of at least kSelfOrderingFractals whole fractals of C.
  LargeMmads,
};

constexpr PipeOrder orderWithin(Arch arch, Pipe pipe) {
  using enum PipeOrder;
  // clang-format off
  constexpr std::array kOrders{
      //         S       MTE1   MTE2   MTE3   M           V       FIX
      std::array{Always, Never, Never, Never, LargeMmads, Always, Never}, // dav3510
      std::array{Always, Never, Never, Never, LargeMmads, Never,  Never}, // dav2201
  };
  // clang-format on
  return kOrders.at(static_cast<size_t>(arch))[static_cast<size_t>(pipe)];
}

} // namespace tlasim::isa
