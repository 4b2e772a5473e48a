lsched_add_test(test_snapshots test_snapshots.c saving.c)
lsched_add_test(test_bad_snapshots test_bad_snapshots.c busy.c saving.c)
lsched_add_test(test_stored_snapshots test_stored_snapshots.c busy.c saving.c)
target_compile_definitions(test_stored_snapshots PRIVATE FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

if(LSCHED_BUILD_EXAMPLES)
    lsched_add_script_test(snapshots-are-small lsched-bench-snapshot)
endif()
