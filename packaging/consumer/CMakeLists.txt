# A user's project, which packaging/check builds against an installed runchart.
cmake_minimum_required(VERSION 3.21)
project(consumer C)

find_package(runchart 0.1 REQUIRED)
add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE runchart::runchart)
