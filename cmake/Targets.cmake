# Flags for all targets, and the three kinds of target: library, tool and test.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# With a RUNPATH in place of an RPATH, the module would pass over the interpreter's own libstdc++,
# which a conda torch needs.
add_link_options(LINKER:--disable-new-dtags)

# Contraction would make float results depend on the host's instruction set.
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
                    -ffp-contract=off -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections,--as-needed)
if(TLASIM_TESTS OR TLASIM_WERROR)
  add_compile_options(-Werror)
endif()
if(TLASIM_MOLD)
  add_link_options(-fuse-ld=mold)
endif()

# Builds lib/**.cpp into tlasim_<name>. Only its dependants see include/, which enforces layering.
function(tlasim_library name)
  cmake_parse_arguments(arg "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS lib/*.cpp)
  add_library(tlasim_${name} STATIC ${sources})
  target_include_directories(tlasim_${name} PUBLIC include PRIVATE lib)
  target_link_libraries(tlasim_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# Builds tools/<name>.cpp into a command that the wheel puts on PATH.
function(tlasim_tool name)
  add_executable(${name} tools/${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
  if(SKBUILD)
    install(TARGETS ${name} DESTINATION ${SKBUILD_SCRIPTS_DIR})
  endif()
endfunction()

# Builds the GoogleTest files of tests/unit/<name>/ into test_<name>.
function(tlasim_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE GTest::gtest_main ${ARGN})
  target_compile_options(test_${name} PRIVATE -O1)
  target_compile_definitions(test_${name} PRIVATE TLASIM_TESTS_DIR="${CMAKE_SOURCE_DIR}/tests")
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# Writes files under `folder` into `output` as {"path", "text"} initialisers, so that commands need
# no data folder.
function(tlasim_embed target output folder pattern)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/${pattern})
  foreach(path IN LISTS paths)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${path})
    file(READ ${folder}/${path} text)
    string(APPEND content "{\"${path}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "@content@" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
