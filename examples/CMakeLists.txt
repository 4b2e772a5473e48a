# Examples see the public headers alone. They link statically, so that they run from anywhere.
add_executable(quickstart quickstart.c)
target_link_libraries(quickstart PRIVATE libsched::static)

add_subdirectory(manager)
add_subdirectory(tools/replay)
add_subdirectory(tools/run)
