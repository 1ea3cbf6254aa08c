# The few files of other layers that it needs are compiled in again, without ASan: a program
# that links the library is not built with it.
add_library(librunchart SHARED channel.c recorder.c runchart.c
            ../base/array.c ../base/buffer.c ../base/error.c ../base/parse.c ../model/message.c)
target_include_directories(librunchart PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           PRIVATE ..)
target_link_libraries(librunchart PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
set_target_properties(librunchart PROPERTIES OUTPUT_NAME runchart VERSION ${PROJECT_VERSION}
                      SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      PUBLIC_HEADER ${PROJECT_SOURCE_DIR}/include/runchart.h)
if(RUNCHART_SANITIZE_THREADS)
  runchart_instrument(librunchart)
endif()
if(NOT APPLE)
  # nodelete: a thread of the library may outlast a dlclose.
  set(symbols ${CMAKE_CURRENT_SOURCE_DIR}/runchart.map)
  target_link_options(librunchart PRIVATE LINKER:--version-script=${symbols} LINKER:-z,nodelete
                      LINKER:--no-undefined)
  set_target_properties(librunchart PROPERTIES LINK_DEPENDS ${symbols})
endif()

# Installed files find each other by relative paths, so that a prefix can be moved.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH lib_to_bin ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
string(REGEX REPLACE "/$" "" pc_to_prefix "${pc_to_prefix}")
configure_file(runchart.pc.in ${PROJECT_BINARY_DIR}/runchart.pc @ONLY)
target_compile_definitions(librunchart PRIVATE RUNCHART_VERSION="${PROJECT_VERSION}"
                           RUNCHART_LIB_TO_BIN="${lib_to_bin}")
