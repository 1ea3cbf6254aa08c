# What `cmake --install` and `cpack` put where.
if(RUNCHART_PORTABLE AND NOT APPLE)
  target_sources(runchart PRIVATE old_glibc.c)
  # The map tells packaging/licences which libraries went in.
  target_link_options(runchart PRIVATE -static-libgcc LINKER:--gc-sections
                      LINKER:-Map=${PROJECT_BINARY_DIR}/runchart.map $<$<CONFIG:Release>:-s>)
endif()

# In a wheel the command is the program itself: a Python wrapper would hand its ignored SIGPIPE on
# to what is recorded. pyproject.toml adds the Python files.
if(SKBUILD)
  install(TARGETS runchart RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  return()
endif()

install(TARGETS runchart)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/docs)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/runchart)
set_target_properties(librunchart PROPERTIES EXPORT_NAME runchart)
install(TARGETS librunchart EXPORT runchart INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT runchart NAMESPACE runchart:: FILE runchartConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(runchartConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/runchartConfigVersion.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/runchart.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# install_printed(FORM FILE FOLDER)
# Installs what `runchart completions FORM` prints.
function(install_printed form file folder)
  add_custom_command(OUTPUT ${file} COMMAND runchart completions ${form} > ${file} DEPENDS runchart
                     COMMENT "Writing ${file}")
  add_custom_target(printed_${form} ALL DEPENDS ${file})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${folder} ${ARGN})
endfunction()

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "Leaving out the manual page and completions, which the program itself writes")
elseif(NOT RUNCHART_SANITIZE)
  install_printed(man runchart.1 ${CMAKE_INSTALL_MANDIR}/man1)
  install_printed(bash runchart.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
                  RENAME runchart)
  install_printed(zsh _runchart ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
  install_printed(fish runchart.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_CONTACT "The runchart authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Records a command's processes, CPU, memory, disks and GPUs, reads boot logs,
build logs, traces and profiles, and names what held the run back.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
                                                GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "fonts-dejavu-core, ncurses-base")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS linux-perf)
include(CPack)
