# Finds MLIR 19, links it statically, and generates dialects from ODS.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-19/lib/cmake/mlir GLOBAL)

# Debian's MLIR archives link the shared libLLVM, which takes 25 ms to load.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "^MLIR.")
foreach(target IN LISTS imported)
  get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
  if(libraries)
    list(TRANSFORM libraries REPLACE "^LLVM$" "LLVMSupport")
    set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${libraries}")
  endif()
endforeach()

# Makes generated/<dialect>.<kind>-{decls,defs}.inc from a file of lib/dialect/, for each kind.
function(tlasim_tablegen target dialect file)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/lib/dialect)
  file(GLOB inputs ${folder}/${dialect}*.td)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/generated)
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  foreach(kind IN LISTS ARGN)
    foreach(part decls defs)
      set(output ${CMAKE_CURRENT_BINARY_DIR}/generated/${dialect}.${kind}-${part}.inc)
      add_custom_command(OUTPUT ${output} DEPENDS ${inputs}
        COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen -gen-${kind}-${part} -dialect=${dialect}
                -typedefs-dialect=${dialect} -I${folder} ${includes} ${folder}/${file}
                --write-if-changed -o ${output})
      target_sources(${target} PRIVATE ${output})
    endforeach()
  endforeach()
endfunction()
