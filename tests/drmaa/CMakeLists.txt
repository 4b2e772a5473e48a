if(NOT TARGET libsched_drmaa)
    return()
endif()

find_package(Threads REQUIRED)

# These use the contact "local", and so run under the sanitizers too.
foreach(name test_drmaa_calls test_drmaa_jobs)
    lsched_add_test(${name} ${name}.c client.c)
    target_link_libraries(${name} PRIVATE libsched::drmaa Threads::Threads)
endforeach()

lsched_add_test(test_drmaa_times test_drmaa_times.c ${PROJECT_SOURCE_DIR}/bindings/drmaa/times.c)
target_compile_definitions(test_drmaa_times PRIVATE _GNU_SOURCE)

lsched_add_python_test(drmaa_slurm test_on_slurm.py ${PROJECT_SOURCE_DIR}/tests/slurm/with-cluster)
if(TEST drmaa_slurm)
    set_tests_properties(drmaa_slurm PROPERTIES LABELS slurm)
endif()
