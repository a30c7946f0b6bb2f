#pragma once

#include "isa/command.h"
#include "isa/kernel.h"

#include <concepts>

/// The fields of each record of a kernel, in their stored order, for kernel.bin and assembly text.
/// A reader gives a missing field its default, so a field may be added at the end of a record.
namespace tlasim::isa {

template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

template <class Visitor> void visitFields(Is<SourceFile> auto &source, Visitor &&visit) {
  visit("path", source.path);
  visit("text", source.text);
}

template <class Visitor> void visitFields(Is<Location> auto &location, Visitor &&visit) {
  visit("file", location.file);
  visit("line", location.line);
  visit("function", location.function);
  visit("caller", location.caller);
}

template <class Visitor> void visitFields(Is<Argument> auto &argument, Visitor &&visit) {
  visit("name", argument.name);
  visit("tensor", argument.isTensor);
  visit("type", argument.type);
  visit("read_only", argument.readOnly);
  visit("tag", argument.layout.tag);
  visit("shape", argument.layout.shape);
  visit("stride", argument.layout.stride);
  visit("origin", argument.layout.origin);
  visit("coord", argument.layout.coord);
  visit("sample_tag", argument.sampleLayout.tag);
  visit("sample_shape", argument.sampleLayout.shape);
  visit("sample_stride", argument.sampleLayout.stride);
  visit("sample_origin", argument.sampleLayout.origin);
  visit("sample_coord", argument.sampleLayout.coord);
  visit("sample_array", argument.sampleShape);
  visit("sample_data", argument.sampleData);
  visit("bytes_per_block", argument.bytesPerBlock);
}

template <class Visitor> void visitFields(Is<Allocation> auto &allocation, Visitor &&visit) {
  visit("name", allocation.name);
  visit("memory", allocation.memory);
  visit("address", allocation.address);
  visit("bytes", allocation.bytes);
  visit("sized_at_launch", allocation.sizedAtLaunch);
  visit("location", allocation.location);
  visit("first_step", allocation.firstStep);
  visit("last_step", allocation.lastStep);
  visit("first_use", allocation.firstUse);
  visit("last_use", allocation.lastUse);
}

template <class Visitor> void visitFields(Is<SyncName> auto &name, Visitor &&visit) {
  visit("name", name.name);
  visit("kind", name.kind);
  visit("from", name.from);
  visit("to", name.to);
  visit("id", name.id);
  visit("location", name.location);
}

template <class Visitor> void visitFields(Is<NativeCode> auto &native, Visitor &&visit) {
  visit("symbol", native.symbol);
  visit("core", native.core);
  visit("source", native.source);
  visit("include_dirs", native.includeDirs);
  visit("parameters", native.parameters);
  visit("first_sub_block_only", native.firstSubBlockOnly);
}

template <class Visitor> void visitFields(Is<Remark> auto &remark, Visitor &&visit) {
  visit("kind", remark.kind);
  visit("text", remark.text);
  visit("cause", remark.cause);
  visit("use", remark.use);
}

/// Without its code.
template <class Visitor> void visitFields(Is<Function> auto &function, Visitor &&visit) {
  visit("name", function.name);
  visit("kind", function.kind);
  visit("parameters", function.parameters);
  visit("registers", function.scalarRegisters);
  visit("spill_slots", function.spillSlots);
}

/// Without its tables.
template <class Visitor> void visitFields(Is<Kernel> auto &kernel, Visitor &&visit) {
  visit("name", kernel.name);
  visit("arch", kernel.arch);
  visit("blocks", kernel.blockCount);
  visit("cluster_dims", kernel.clusterDims);
  visit("prelude", kernel.prelude);
}

template <class Visitor> void visitFields(Is<std::string> auto &text, Visitor &&visit) {
  visit("text", text);
}

/// Each table, with the directive that adds a record to it. Missing last tables read as empty.
template <class Visitor> void visitTables(Is<Kernel> auto &kernel, Visitor &&visit) {
  visit("argument", kernel.arguments);
  visit("allocation", kernel.allocations);
  visit("sync", kernel.syncNames);
  visit("text", kernel.texts);
  visit("function", kernel.functions);
  visit("location", kernel.locations);
  visit("source", kernel.sources);
  visit("native", kernel.natives);
  visit("remark", kernel.remarks);
}

/// What an operand is if an instruction leaves it out.
inline Operand defaultOperand(const OperandInfo &info) {
  return Operand::immediate(info.kind == OperandKind::MaskOrAll ? kAllLanes : 0);
}

} // namespace tlasim::isa
