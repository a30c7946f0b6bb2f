# Instruments the libraries for scripts/fuzz. Included after they are declared.

function(tlasim_instrument libraries)
  foreach(library IN LISTS libraries)
    target_compile_options(${library} PRIVATE -O1 -gline-tables-only ${ARGN})
  endforeach()
endfunction()

# Links instrumented copies of these sources, which the linker then does not take from the library.
function(tlasim_instrument_readers folder)
  list(TRANSFORM ARGN REPLACE ".+" "${folder}/lib/\\0.cpp")
  add_library(${folder}_readers OBJECT EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${folder}_readers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS)
    set_property(TARGET ${folder}_readers
                 PROPERTY ${property} $<TARGET_PROPERTY:tlasim_${folder},${property}>)
  endforeach()
  target_compile_options(${folder}_readers PRIVATE -O0 ${checks} -D_GLIBCXX_ASSERTIONS)
  target_link_libraries(fuzzer PRIVATE ${folder}_readers)
endfunction()

set(checks -fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)
if(NOT TLASIM_SANITIZE)
  # The usual build's fuzzer, for short runs, is chosen to be quick to compile.
  tlasim_instrument_readers(support input_file)
  tlasim_instrument_readers(isa assemble binary layout line_scanner number print_format probe recipe
                            validate)
  tlasim_instrument_readers(models chip_file parameters)
  tlasim_instrument_readers(traces array case hdf5_reader outputs tensor_data trace_description
                            trace_file watched_file)
  tlasim_instrument_readers(runtime compare/csv compare/profile compare/recorded_outputs
                            given_argument npy npz)
  target_compile_options(fuzzer PRIVATE -O0)
  target_link_options(fuzzer PRIVATE ${checks})
elseif(TLASIM_SANITIZE STREQUAL "address")
  # Only the Highway target that this host would choose. Comparisons are not traced, since that
  # halves the simulator's speed, and lets host addresses steer a seeded run.
  tlasim_instrument("tlasim_support;tlasim_isa;tlasim_models;tlasim_traces;tlasim_sim;tlasim_runtime;fuzzer"
                    ${checks} -D_GLIBCXX_ASSERTIONS -march=native -DHWY_COMPILE_ONLY_STATIC
                    -fsanitize-coverage=inline-8bit-counters,pc-table)
  target_link_options(tlasim_support INTERFACE ${checks})
elseif(TLASIM_SANITIZE STREQUAL "thread")
  # Workers share nothing outside this library, and ccache has the others from the usual build.
  tlasim_instrument(tlasim_sim -fsanitize=thread -march=native -DHWY_COMPILE_ONLY_STATIC)
  target_link_options(tlasim_sim INTERFACE -fsanitize=thread)
  target_compile_options(fuzzer PRIVATE -O0)
else()
  message(FATAL_ERROR "TLASIM_SANITIZE must be address or thread")
endif()
