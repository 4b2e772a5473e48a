# Takes the place of a release's top CMakeLists.txt. The release's tests then register themselves as
# they always did, and see its own headers, but today's library and tools, from the folder TODAY.
cmake_minimum_required(VERSION 3.16)
project(released LANGUAGES C)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)

foreach(library libsched libsched_static)
    add_library(${library} SHARED IMPORTED GLOBAL)
    set_target_properties(${library} PROPERTIES IMPORTED_LOCATION ${TODAY}/lib/libsched.so
        INTERFACE_INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)
endforeach()
add_library(libsched::static ALIAS libsched_static)

foreach(tool lsched-run lsched-replay)
    add_executable(${tool} IMPORTED GLOBAL)
    set_target_properties(${tool} PROPERTIES IMPORTED_LOCATION ${TODAY}/bin/${tool})
endforeach()

# The example manager is a program written against the release, so it is built from the release.
add_subdirectory(examples/manager)
add_subdirectory(tests/bench EXCLUDE_FROM_ALL)

find_path(UTHASH_INCLUDE_DIR uthash.h)
set(LSCHED_BUILD_EXAMPLES ON)
enable_testing()
add_subdirectory(tests)

# These test nothing that is promised: private functions, counts of work, and how the release's own
# sources are built and bound. The library's interface is for .ci/abi to compare.
set(private_programs test_local_capacity test_slurm_text test_swf)
set(other_tests abi_headers abi_library budgets python_abi python_install)
set_target_properties(${private_programs} bench_slurm_arrays PROPERTIES EXCLUDE_FROM_ALL ON)
set_property(DIRECTORY tests/fuzz PROPERTY EXCLUDE_FROM_ALL ON)
file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake
     "set(CTEST_CUSTOM_TESTS_IGNORE ${private_programs};${other_tests})\n")
