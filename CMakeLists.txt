cmake_minimum_required(VERSION 3.25)

include(cmake/Toolchain.cmake)
file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(tlasim VERSION ${version} LANGUAGES C CXX)

option(TLASIM_TESTS "Build the C++ tests, and treat warnings as errors" OFF)
option(TLASIM_WERROR "Treat warnings as errors" OFF)
set(TLASIM_SANITIZE "" CACHE STRING "address or thread: build for scripts/fuzz, without the compiler")

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# `product` is everything but the tests.
add_custom_target(product)
set(folders support isa models traces sim runtime)
if(NOT TLASIM_SANITIZE)
  list(APPEND folders compiler python)
endif()
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  if(targets)
    add_dependencies(product ${targets})
  endif()
endforeach()

include(cmake/Bundle.cmake)

if(TLASIM_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(TLASIM_TESTS OR TLASIM_SANITIZE)
  add_subdirectory(tests/fuzz)
  include(cmake/Sanitizers.cmake)
endif()
