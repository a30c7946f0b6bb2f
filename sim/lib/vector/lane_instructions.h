#pragma once

#include "isa/command.h"
#include "vector/step_builder.h"

#include <optional>

namespace tlasim::sim {

/// The position of the scalar operand whose only use is to fill lanes, if the opcode has one.
std::optional<size_t> laneScalarPosition(isa::Opcode opcode);

/// Adds the steps of an instruction that stays within the registers. If its lane scalar is one of
/// the call's arguments, `argument` has that number, and the steps fetch it when they run.
void translateLanes(StepBuilder &builder, const isa::Command &command,
                    std::optional<int64_t> argument);

} // namespace tlasim::sim
