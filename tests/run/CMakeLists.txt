# End-to-end tests of lsched-run. They need only Python's standard library.
if(NOT TARGET lsched-run)
    return()
endif()

find_program(LSCHED_RUN_PYTHON python3 HINTS /usr/bin DOC "Python 3.9 or later")
mark_as_advanced(LSCHED_RUN_PYTHON)
if(NOT LSCHED_RUN_PYTHON)
    message(WARNING "The tests of lsched-run will be skipped. Install python3.")
endif()

set(is_slow "$<OR:$<CONFIG:Debug>,$<BOOL:${LSCHED_SANITIZE}>>")
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.py)
foreach(module ${modules})
    string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" topic ${module})
    set(command ${LSCHED_RUN_PYTHON} -B -m unittest discover -v
        -s ${CMAKE_CURRENT_SOURCE_DIR} -p ${module})
    set(labels run)
    if(topic STREQUAL slurm)
        list(PREPEND command ${PROJECT_SOURCE_DIR}/tests/slurm/with-cluster)
        list(APPEND labels slurm)
    endif()
    if(NOT LSCHED_RUN_PYTHON)
        set(command sh -c "exit 77")
    endif()
    add_test(NAME run_${topic} COMMAND ${command})
    set_tests_properties(run_${topic} PROPERTIES LABELS "${labels}" SKIP_RETURN_CODE 77 TIMEOUT 600
        ENVIRONMENT "LSCHED_RUN=$<TARGET_FILE:lsched-run>;LSCHED_SLOW_BUILD=${is_slow}")
endforeach()
