#pragma once

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpImplementation.h>

#include "variable.dialect-decls.inc"
#define GET_OP_CLASSES
#include "variable.op-decls.inc"
