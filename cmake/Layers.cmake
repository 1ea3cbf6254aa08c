# runchart_instrument(TARGET)
# Applies the sanitizers of this build. Programs that tests record are left without them.
function(runchart_instrument target)
  if(RUNCHART_SANITIZE)
    set(flags -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
              -fno-omit-frame-pointer)
    target_compile_options(${target} PRIVATE ${flags})
    target_link_options(${target} PUBLIC ${flags})
  endif()
  if(RUNCHART_SANITIZE_THREADS)
    target_compile_options(${target} PRIVATE -fsanitize=thread)
    target_link_options(${target} PUBLIC -fsanitize=thread)
  endif()
  if(RUNCHART_FUZZ)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
    target_link_options(${target} PUBLIC -fsanitize=fuzzer-no-link)
  endif()
endfunction()

# runchart_layer(NAME [USES LAYER...] [LIBRARIES MODULE...] [EXCLUDE REGEX])
# Makes the current folder's C files the static library runchart_NAME. Its headers are reached as
# "NAME/file.h" through a link that only its users have on their include path, so that including
# a layer that is not in USES fails to compile. A subfolder that needs libraries or generated files
# of its own adds them to the target in its build.cmake.
function(runchart_layer name)
  cmake_parse_arguments(ARG "" "EXCLUDE" "USES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
  if(ARG_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${ARG_EXCLUDE})
  endif()
  add_library(runchart_${name} STATIC ${sources})

  set(headers ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/${name} SYMBOLIC)
  target_include_directories(runchart_${name} INTERFACE ${headers})
  list(FILTER sources EXCLUDE REGEX /)
  set_property(SOURCE ${sources} PROPERTY INCLUDE_DIRECTORIES ${headers})

  foreach(layer ${ARG_USES})
    target_link_libraries(runchart_${name} PUBLIC runchart_${layer})
  endforeach()
  runchart_use_library(runchart_${name} ${ARG_LIBRARIES})
  runchart_instrument(runchart_${name})
  set_property(GLOBAL APPEND PROPERTY RUNCHART_LAYERS runchart_${name})

  file(GLOB_RECURSE parts CONFIGURE_DEPENDS build.cmake)
  foreach(part ${parts})
    include(${part})
  endforeach()
endfunction()

# runchart_folder(NAME [USES FOLDER...])
# Lets the files of a layer's subfolder include each other, the folders in USES and whatever those
# use, but nothing else of the layer. A folder must be named before its users, so two can never
# depend on each other. The files at the top of a layer may include all of its folders.
function(runchart_folder name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  get_filename_component(layer ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  set(visible ${PROJECT_BINARY_DIR}/layers/${layer}.${name})
  file(MAKE_DIRECTORY ${visible}/${layer})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${visible}/${layer}/${name} SYMBOLIC)
  foreach(used ${ARG_USES})
    if(NOT DEFINED folder_${used}_sees)
      message(FATAL_ERROR "${layer}/${name} uses ${layer}/${used}, which is not named before it")
    endif()
    list(APPEND visible ${folder_${used}_sees})
  endforeach()
  list(REMOVE_DUPLICATES visible)
  set(folder_${name}_sees ${visible} PARENT_SCOPE)
  file(GLOB_RECURSE sources ${name}/*.c)
  set_property(SOURCE ${sources} PROPERTY INCLUDE_DIRECTORIES ${visible})
endfunction()

# runchart_linux_only(FILE...)
# Leaves files, named relative to the calling CMake file, out of the plain POSIX build.
function(runchart_linux_only)
  if(RUNCHART_POSIX)
    list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
    set_source_files_properties(${ARGN} PROPERTIES HEADER_FILE_ONLY ON)
  endif()
endfunction()
