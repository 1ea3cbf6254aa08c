# Makes the package importable with PYTHONPATH=BUILD/python, from where it finds BUILD/runchart.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/runchart ${CMAKE_CURRENT_BINARY_DIR}/runchart SYMBOLIC)
