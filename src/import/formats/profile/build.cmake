# The pprof schema is a target of its own, because the export uses it too.
find_program(PROTOC_C protoc-c REQUIRED)
set(schema_folder ${PROJECT_BINARY_DIR}/pprof_schema)
file(MAKE_DIRECTORY ${schema_folder})
add_custom_command(
  OUTPUT ${schema_folder}/pprof.pb-c.c ${schema_folder}/pprof.pb-c.h
  COMMAND ${PROTOC_C} --c_out=${schema_folder} -I${CMAKE_CURRENT_LIST_DIR} pprof.proto
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/pprof.proto
  VERBATIM)
add_library(runchart_pprof_schema STATIC ${schema_folder}/pprof.pb-c.c)
target_include_directories(runchart_pprof_schema SYSTEM PUBLIC ${schema_folder})
runchart_use_library(runchart_pprof_schema libprotobuf-c)

target_link_libraries(runchart_import PRIVATE runchart_pprof_schema)
runchart_use_library(runchart_import libprotobuf-c expat)
