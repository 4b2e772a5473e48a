find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC libsched::static PkgConfig::CMOCKA)

# Builds a cmocka program from the given sources and registers it. Exit status 77 is a skip.
function(lsched_add_test name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE test_support)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

# Registers a shell script, which is given the path of the program that it tests.
function(lsched_add_script_test script program)
    get_filename_component(name ${script} NAME)
    add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:${program}>)
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

find_program(LSCHED_PYTHON3 python3 HINTS /usr/bin DOC "Python 3.9 or later")
mark_as_advanced(LSCHED_PYTHON3)

# Registers a unittest module that looks at the built libraries as a user would, so not in a build
# with sanitizers. Further arguments are a command to run it under.
function(lsched_add_python_test name module)
    if(LSCHED_SANITIZE)
        return()
    elseif(LSCHED_PYTHON3)
        add_test(NAME ${name} COMMAND ${ARGN} ${LSCHED_PYTHON3} -B -m unittest discover -v
                 -s ${CMAKE_CURRENT_SOURCE_DIR} -p ${module})
    else()
        add_test(NAME ${name} COMMAND sh -c "echo python3 is not installed; exit 77")
    endif()
    set(environment
        CC=${CMAKE_C_COMPILER}
        CMAKE=${CMAKE_COMMAND}
        LSCHED_BUILD=${PROJECT_BINARY_DIR}
        LSCHED_CONFIG=$<CONFIG>
        LSCHED_LIBRARY=$<TARGET_FILE:libsched>
        LSCHED_STATIC_LIBRARY=$<TARGET_FILE:libsched_static>
        PYTHONPATH=${PROJECT_SOURCE_DIR}/bindings/python:${PROJECT_SOURCE_DIR}/tests/python
        UTHASH_INCLUDE_DIR=${UTHASH_INCLUDE_DIR})
    if(TARGET libsched_drmaa)
        list(APPEND environment DRMAA_LIBRARY_PATH=$<TARGET_FILE:libsched_drmaa>)
    endif()
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

if(LSCHED_PYTHON3)
    add_test(NAME no_circles COMMAND ${LSCHED_PYTHON3} -B ${CMAKE_CURRENT_SOURCE_DIR}/layout/circles
             ${PROJECT_SOURCE_DIR}/lib)
endif()

add_subdirectory(unit)
add_subdirectory(snapshot)
add_subdirectory(run)
add_subdirectory(model)
add_subdirectory(outcomes)
add_subdirectory(replay)
add_subdirectory(workloads)
add_subdirectory(slurm)
add_subdirectory(python)
add_subdirectory(drmaa)
add_subdirectory(fuzz)
add_subdirectory(abi)
add_subdirectory(install)
add_subdirectory(docs)
