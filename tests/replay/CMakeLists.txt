if(LSCHED_BUILD_EXAMPLES)
    lsched_add_test(test_swf test_swf.c)
    target_link_libraries(test_swf PRIVATE job_log)
    lsched_add_script_test(replay-small-logs lsched-replay)
    lsched_add_script_test(replay-sacct-dumps lsched-replay)
    add_test(NAME replay-own-sacct COMMAND ${PROJECT_SOURCE_DIR}/tests/slurm/with-cluster
             ${CMAKE_CURRENT_SOURCE_DIR}/replay-own-sacct $<TARGET_FILE:lsched-replay>)
    set_tests_properties(replay-own-sacct PROPERTIES LABELS slurm SKIP_RETURN_CODE 77 TIMEOUT 600)
endif()
