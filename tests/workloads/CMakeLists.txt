lsched_add_test(test_alibaba test_alibaba.c)
lsched_add_test(test_nextflow test_nextflow.c)

if(LSCHED_BUILD_EXAMPLES)
    lsched_add_script_test(starts-equal-oracle lsched-replay)
    lsched_add_script_test(fair-share-on-kth lsched-replay)
    lsched_add_script_test(short-first-beats-easy lsched-replay)
    lsched_add_script_test(manager-does-its-work manager)
    lsched_add_script_test(manager-survives-kill manager)
    if(NOT LSCHED_SANITIZE) # They would count the same, and take minutes.
        lsched_add_script_test(../bench/budgets lsched-bench)
    endif()
endif()
