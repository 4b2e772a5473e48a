# Python cannot load a library that needs a sanitizer's runtime.
if(LSCHED_SANITIZE)
    return()
endif()

# The first python3 in PATH is often not the one that the system's pytest serves.
set(LSCHED_PYTHON "" CACHE FILEPATH "A Python 3.9 or later that has pytest")
find_program(LSCHED_FIRST_PYTHON python3)
mark_as_advanced(LSCHED_FIRST_PYTHON)
set(python ${LSCHED_PYTHON})
foreach(candidate /usr/bin/python3 ${LSCHED_FIRST_PYTHON})
    if(NOT python)
        execute_process(COMMAND ${candidate} -c "import pytest, sys; assert sys.version_info >= (3, 9)"
                        RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
        if(NOT failed)
            set(python ${candidate})
        endif()
    endif()
endforeach()
if(NOT python)
    message(WARNING "The Python tests will be skipped. Install python3-pytest, "
                    "or pass -DLSCHED_PYTHON=PROGRAM.")
    add_test(NAME python COMMAND sh -c "exit 77")
    set_tests_properties(python PROPERTIES SKIP_RETURN_CODE 77 LABELS python)
    return()
endif()

set(environment
    LSCHED_LIBRARY=$<TARGET_FILE:libsched>
    PYTHONPATH=${PROJECT_SOURCE_DIR}/bindings/python
    PYTHONDONTWRITEBYTECODE=1
    CC=${CMAKE_C_COMPILER}
    CMAKE_ARGS=-DUTHASH_INCLUDE_DIR=${UTHASH_INCLUDE_DIR})
if(TARGET lsched-replay)
    list(APPEND environment LSCHED_REPLAY=$<TARGET_FILE:lsched-replay>)
endif()

file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.py)
foreach(module ${modules})
    string(REGEX REPLACE "^test_(.*)\\.py$" "python_\\1" name ${module})
    set(command ${python} -m pytest -q -rs ${CMAKE_CURRENT_SOURCE_DIR}/${module})
    set(labels python)
    if(name MATCHES ^python_slurm)
        if(name STREQUAL python_slurm_executor)
            list(PREPEND command --conf JobAcctGatherParams=OverMemoryKill
                 --conf JobAcctGatherFrequency=task=1)
        endif()
        list(PREPEND command ${PROJECT_SOURCE_DIR}/tests/slurm/with-cluster)
        list(APPEND labels slurm)
    endif()
    add_test(NAME ${name} COMMAND ${command})
    set_tests_properties(${name} PROPERTIES
        LABELS "${labels}" ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
