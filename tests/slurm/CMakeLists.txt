add_library(slurm_host STATIC host.c stand_ins.c)
target_link_libraries(slurm_host PUBLIC test_support)
target_compile_definitions(slurm_host PUBLIC _GNU_SOURCE)

# These need no Slurm.
foreach(name test_slurm_text test_slurm_verdict test_slurm_placement test_slurm_stand_ins
        test_slurm_faults test_srun_stand_ins test_slurm_driver test_slurm_resume)
    lsched_add_test(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE slurm_host)
endforeach()
foreach(name test_slurm_text test_slurm_verdict)
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
    target_include_directories(${name} SYSTEM PRIVATE ${UTHASH_INCLUDE_DIR})
endforeach()

# Runs a program on a cluster of its own, started with the remaining arguments.
function(lsched_add_cluster_test name)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE slurm_host)
    add_test(NAME ${name}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-cluster ${ARGN} $<TARGET_FILE:${name}>)
    set_tests_properties(${name} PROPERTIES LABELS slurm SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

lsched_add_cluster_test(test_slurm_jobs --conf MinJobAge=10)
lsched_add_cluster_test(test_slurm_control --no-accounting
    --conf PreemptType=preempt/partition_prio --conf PreemptMode=CANCEL
    --conf "PartitionName=urgent Nodes=c2 PriorityTier=2")
lsched_add_cluster_test(test_slurm_hosts --conf MinJobAge=5
    --conf JobAcctGatherParams=OverMemoryKill --conf JobAcctGatherFrequency=task=1)
lsched_add_cluster_test(test_slurm_outages --no-accounting
    --conf MessageTimeout=3 --conf MinJobAge=10)

# The library itself never links libslurm. Without it this test has no program, and is skipped.
find_path(SLURM_INCLUDE_DIR slurm/slurm.h)
find_library(SLURM_LIBRARY slurm)
if(SLURM_INCLUDE_DIR AND SLURM_LIBRARY)
    lsched_add_cluster_test(test_slurm_libslurm --no-accounting)
    target_include_directories(test_slurm_libslurm SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
    target_link_libraries(test_slurm_libslurm PRIVATE ${SLURM_LIBRARY})
    # libslurm keeps what it allocates.
    set_tests_properties(test_slurm_libslurm PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
else()
    add_test(NAME test_slurm_libslurm COMMAND sh -c
             "echo libslurm is not installed; [ \"$LSCHED_REQUIRE_SLURM\" = 1 ] || exit 77; exit 1")
    set_tests_properties(test_slurm_libslurm PROPERTIES LABELS slurm SKIP_RETURN_CODE 77)
endif()

add_executable(bench_slurm_arrays bench_slurm_arrays.c)
target_link_libraries(bench_slurm_arrays PRIVATE slurm_host)

add_subdirectory(simulation)

find_program(LSCHED_RUN_PYTHON python3 HINTS /usr/bin DOC "Python 3.9 or later")
if(TARGET lsched-run AND LSCHED_RUN_PYTHON)
    set(unittest ${LSCHED_RUN_PYTHON} -B -m unittest discover -v -s ${CMAKE_CURRENT_SOURCE_DIR})
    set(environment LSCHED_RUN=$<TARGET_FILE:lsched-run> LSCHED_LIBRARY=$<TARGET_FILE:libsched>
        PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/run:${PROJECT_SOURCE_DIR}/bindings/python)
    add_test(NAME slurm_site_plain COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-cluster ${unittest})
    add_test(NAME slurm_site_with_plugin
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-cluster --plugin ${unittest})
    set_tests_properties(slurm_site_plain slurm_site_with_plugin PROPERTIES
        LABELS slurm ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endif()
