add_executable(lsched-bench events.c loads.c main.c meter.c scan.c setup.c)
target_link_libraries(lsched-bench PRIVATE libsched::static)
