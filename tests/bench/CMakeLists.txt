add_executable(lsched-bench events.c features.c loads.c main.c meter.c scan.c setup.c site.c)
target_link_libraries(lsched-bench PRIVATE libsched::static)

add_executable(lsched-bench-snapshot meter.c snapshot.c)
target_link_libraries(lsched-bench-snapshot PRIVATE libsched::static)
