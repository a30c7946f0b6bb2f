# Makes a wheel carry the shared libraries that it needs, so that it works where they are not
# installed. auditwheel would put a Python script before each command, which slows its start.

option(TLASIM_BUNDLE "Copy shared libraries into the wheel" ON)
if(NOT TLASIM_BUNDLE OR NOT SKBUILD_STATE STREQUAL "wheel")
  return()
endif()

find_program(TLASIM_PATCHELF patchelf)
if(NOT TLASIM_PATCHELF)
  message(WARNING "patchelf is missing, so this wheel needs the shared libraries of this system")
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter)
install(CODE "
  set(patchelf [[${TLASIM_PATCHELF}]])
  set(commands_folder [[${SKBUILD_SCRIPTS_DIR}]])
  set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/CopyLibraries.cmake)
