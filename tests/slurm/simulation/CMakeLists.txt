file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(simulate_slurm ${sources})
target_link_libraries(simulate_slurm PRIVATE test_support)
target_include_directories(simulate_slurm PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_include_directories(simulate_slurm SYSTEM PRIVATE ${UTHASH_INCLUDE_DIR})
target_compile_definitions(simulate_slurm PRIVATE _GNU_SOURCE)

# The library's calls of NAME reach the simulation's __wrap_NAME, so the library needs no hooks.
foreach(name lsched__command_start lsched__command_advance lsched__command_deadline
        lsched__command_free lsched__announcements_take
        getentropy mkdir readlink symlink unlink)
    target_link_options(simulate_slurm PRIVATE LINKER:--wrap=${name})
endforeach()

set(last_seed 2000)
if(LSCHED_SANITIZE)
    set(last_seed 300)
endif()
add_test(NAME slurm_simulation COMMAND simulate_slurm 1 ${last_seed})
set_tests_properties(slurm_simulation PROPERTIES TIMEOUT 600)
