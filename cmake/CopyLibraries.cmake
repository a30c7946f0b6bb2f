# Runs once a wheel's files are in place: copies their libraries to tlasim/libs, and points to them.

cmake_policy(VERSION 3.25)
set(folder ${CMAKE_INSTALL_PREFIX}/tlasim/libs)
file(GLOB commands ${commands_folder}/*)
file(GLOB module ${CMAKE_INSTALL_PREFIX}/tlasim/*.so)

# Every Linux that runs Python and NumPy has these.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${commands} MODULES ${module}
     RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+|z)\\.so")

function(patch file)
  execute_process(COMMAND ${patchelf} ${ARGN} ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Debian keeps the licence of a library under the name of its package.
function(copy_licence library)
  get_filename_component(name ${library} NAME)
  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(COPY_FILE /usr/share/doc/${package}/copyright ${folder}/licences/${package}.txt)
  endif()
endfunction()

# Under its own name, a copy of OpenSSL would stand in for the one that Python's `ssl` needs.
file(MAKE_DIRECTORY ${folder}/licences)
foreach(library IN LISTS libraries)
  get_filename_component(name ${library} NAME)
  string(REGEX REPLACE "^lib" "libtlasim-" private_name ${name})
  file(COPY_FILE ${library} ${folder}/${private_name})
  patch(${folder}/${private_name} --set-soname ${private_name})
  copy_licence(${library})
  list(APPEND copies ${folder}/${private_name})
  list(APPEND renaming --replace-needed ${name} ${private_name})
endforeach()

# --force-rpath keeps to RPATH, for the reason that Targets.cmake gives.
function(point_to_copies search_path)
  foreach(file IN LISTS ARGN)
    patch(${file} ${renaming})
    patch(${file} --force-rpath --set-rpath ${search_path})
  endforeach()
endfunction()

# From bin/ to the package: in an environment, on Fedora, on Debian, and under `pip --target`.
set(from_commands lib/${python}/site-packages lib64/${python}/site-packages
                  lib/${python}/dist-packages .)
list(TRANSFORM from_commands REPLACE "(.+)" "$ORIGIN/../\\1/tlasim/libs")
list(JOIN from_commands ":" from_commands)

point_to_copies("$ORIGIN" ${copies})
point_to_copies("$ORIGIN/libs" ${module})
point_to_copies("${from_commands}" ${commands})
