# Picks the fastest tools that are installed. Included before project().

# Under pip, CXX says nothing of the user's wishes: it defaults to the compiler that built Python.
if(NOT DEFINED CMAKE_CXX_COMPILER AND (SKBUILD OR NOT DEFINED ENV{CXX}))
  find_program(TLASIM_CLANG clang++-19)
  if(TLASIM_CLANG)
    set(CMAKE_CXX_COMPILER ${TLASIM_CLANG})
  endif()
endif()

find_program(TLASIM_CCACHE ccache)
if(TLASIM_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder, a second checkout hits the first one's cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} ${TLASIM_CCACHE})
endif()

find_program(TLASIM_MOLD mold)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
