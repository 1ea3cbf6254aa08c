get_property(layers GLOBAL PROPERTY RUNCHART_LAYERS)
list(TRANSFORM layers REPLACE "^runchart_" "")
runchart_layer(cli USES ${layers} EXCLUDE "^main\\.c$")
runchart_folder(terminal)
runchart_folder(options USES terminal)
runchart_folder(commands USES options)

# commands/NAME.c defines `const struct command NAME_command`; the list of commands follows the files.
file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} commands/*.c)
list(TRANSFORM commands REPLACE "^commands/(.*)\\.c$" "\\1_command")
list(JOIN commands ", " names)
list(JOIN commands ", &" addresses)
file(CONFIGURE OUTPUT command_list.c CONTENT "extern const struct command ${names};
const struct command *const all_commands[] = {&${addresses}, 0};
")
target_sources(runchart_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/command_list.c)

add_executable(runchart main.c)
target_link_libraries(runchart PRIVATE runchart_cli)
runchart_instrument(runchart)
set_target_properties(runchart PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
