# Instruments the libraries for scripts/fuzz. Included after they are declared.

function(tlasim_instrument libraries)
  foreach(library IN LISTS libraries)
    target_compile_options(${library} PRIVATE -O1 -gline-tables-only ${ARGN})
  endforeach()
endfunction()

if(TLASIM_SANITIZE STREQUAL "address")
  set(checks -fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)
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
else()
  message(FATAL_ERROR "TLASIM_SANITIZE must be address or thread")
endif()
