include(${CMAKE_SOURCE_DIR}/cmake/Mlir.cmake)

tlasim_library(compiler PUBLIC tlasim_isa tlasim_models
               PRIVATE MLIRIR MLIRParser MLIRPass MLIRTransforms MLIRSideEffectInterfaces)
tlasim_tool(tla-compile tlasim_compiler)
tlasim_tool(tla-opt tlasim_compiler MLIROptLib)

tlasim_tablegen(tlasim_compiler flow flow.td dialect op)
tlasim_tablegen(tlasim_compiler variable variable.td dialect op)
tlasim_tablegen(tlasim_compiler tla tla_base.td op-interface)
tlasim_tablegen(tlasim_compiler tla tla.td dialect op typedef)
tlasim_tablegen(tlasim_compiler ascend ascend.td dialect op typedef)

foreach(target tlasim_compiler tla-opt)
  target_include_directories(${target} PRIVATE lib)
  target_include_directories(${target} SYSTEM PRIVATE ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS}
                             ${CMAKE_CURRENT_BINARY_DIR}/generated)
  # MLIR's headers cost more to compile than our code does, and its libraries do the hot work.
  target_compile_options(${target} PRIVATE -O1)
endforeach()
set_target_properties(tlasim_compiler PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
