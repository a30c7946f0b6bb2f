cmake_minimum_required(VERSION 3.25)

include(cmake/Toolchain.cmake)
file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(tlasim VERSION ${version} LANGUAGES C CXX)

option(TLASIM_TESTS "Build the C++ tests, and treat warnings as errors" OFF)

include(cmake/Targets.cmake)

add_subdirectory(support)
add_subdirectory(isa)
add_subdirectory(models)
add_subdirectory(traces)
add_subdirectory(sim)
add_subdirectory(runtime)
add_subdirectory(compiler)
add_subdirectory(python)

if(TLASIM_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
