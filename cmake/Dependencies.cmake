# Names all the missing system packages at once: pip cannot install them.

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/debian-packages.txt lines REGEX "^build ")
foreach(line IN LISTS lines)
  string(REGEX MATCH "^build +([^ ]+) *(.*)$" _ "${line}")
  set(package "${CMAKE_MATCH_1}")
  set(header "${CMAKE_MATCH_2}")
  list(APPEND needed_packages ${package})
  if(header)
    unset(header_folder)
    find_path(header_folder ${header} NO_CACHE PATH_SUFFIXES hdf5/serial
              PATHS /usr/lib/llvm-19/include ${MLIR_DIR}/../../../include)
    if(NOT header_folder)
      list(APPEND missing_packages ${package})
    endif()
  endif()
endforeach()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  list(JOIN needed_packages " " needed_packages)
  message(FATAL_ERROR "These system libraries are missing:\n  ${missing_packages}\n"
          "On Debian 12, this installs all that the build needs:\n"
          "  sudo apt-get install --no-install-recommends ${needed_packages}\n"
          "Elsewhere, install their equivalents; CMAKE_PREFIX_PATH names further places to look.")
endif()
