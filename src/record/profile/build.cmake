runchart_linux_only(builtin.c builtin_events.c builtin_reports.c builtin_stacks.c)
target_link_libraries(runchart_record PRIVATE ${CMAKE_DL_LIBS})

# The exec guard is a shared library that travels inside the program. macOS interposes functions
# in another way, and goes without it.
set(guard_source ${CMAKE_CURRENT_LIST_DIR}/preload/exec_guard.c)
get_target_property(record_sources runchart_record SOURCES)
list(FILTER record_sources EXCLUDE REGEX "preload/")
set_target_properties(runchart_record PROPERTIES SOURCES "${record_sources}")
if(NOT APPLE)
  add_library(exec_guard MODULE ${guard_source})
  target_link_libraries(exec_guard PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(exec_guard PRIVATE -s)
  set(guard_folder ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  add_custom_command(
    OUTPUT ${guard_folder}/exec_guard.inc
    COMMAND ${CMAKE_COMMAND} -DINPUT=$<TARGET_FILE:exec_guard>
            -DOUTPUT=${guard_folder}/exec_guard.inc -P ${CMAKE_CURRENT_LIST_DIR}/preload/embed.cmake
    DEPENDS exec_guard
    VERBATIM)
  target_sources(runchart_record PRIVATE ${guard_folder}/exec_guard.inc)
  target_include_directories(runchart_record PRIVATE ${guard_folder})
endif()
