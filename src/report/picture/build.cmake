runchart_use_library(runchart_report cairo)
if(RUNCHART_SANITIZE)
  set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/canvas_text.c
                              PROPERTIES COMPILE_DEFINITIONS RUNCHART_SANITIZE)
endif()
