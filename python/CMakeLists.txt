# Makes the package importable with PYTHONPATH=BUILD/python, from where it finds BUILD/runchart.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/runchart ${CMAKE_CURRENT_BINARY_DIR}/runchart SYMBOLIC)

# What pytest finds the plugin by. A wheel gets the same from pyproject.toml.
set(metadata ${CMAKE_CURRENT_BINARY_DIR}/runchart.dist-info)
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: runchart\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt "[pytest11]\nrunchart = runchart.pytest_plugin\n")
