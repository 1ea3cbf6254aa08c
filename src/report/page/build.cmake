# The page's template: web/ joined into one file, as a C array.
set(web ${PROJECT_SOURCE_DIR}/web)
set(template ${CMAKE_CURRENT_BINARY_DIR}/page_template.c)
file(GLOB_RECURSE web_files CONFIGURE_DEPENDS ${web}/*.js ${web}/*.css ${web}/*.html)
add_custom_command(
  OUTPUT ${template}
  COMMAND ${CMAKE_COMMAND} -DWEB=${web} -DOUTPUT=${template} -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  DEPENDS ${web_files} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  COMMENT "Embedding web/"
  VERBATIM)
target_sources(runchart_report PRIVATE ${template})
runchart_use_library(runchart_report zlib)
