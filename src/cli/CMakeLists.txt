# commands/NAME.c defines `const struct command NAME_command`; the list of commands follows the files.
file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} commands/*.c)
list(TRANSFORM commands REPLACE "^commands/(.*)\\.c$" "X(\\1)")
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT command_list.h CONTENT "#define COMMAND_LIST(X) ${commands}\n")

get_property(layers GLOBAL PROPERTY RUNCHART_LAYERS)
list(TRANSFORM layers REPLACE "^runchart_" "")
runchart_layer(cli USES ${layers} EXCLUDE "^main\\.c$")
target_include_directories(runchart_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}
                           ${PROJECT_BINARY_DIR}/layers/cli)

add_executable(runchart main.c)
target_link_libraries(runchart PRIVATE runchart_cli)
runchart_instrument(runchart)
set_target_properties(runchart PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
