cmake_minimum_required(VERSION 3.16)

# The version lives in the public header alone.
file(STRINGS include/libsched/base.h version_lines REGEX "^#define LSCHED_VERSION_[A-Z]+ [0-9]+")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)

project(libsched VERSION ${version} LANGUAGES C
        DESCRIPTION "Embeddable scheduling and resource accounting")

set(top_level OFF)
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
    set(top_level ON)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
    endif()
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

option(LSCHED_BUILD_EXAMPLES "Build the examples, the two tools and lsched-bench" ${top_level})
option(LSCHED_BUILD_TESTS "Build the tests (needs cmocka)" OFF)
option(LSCHED_INSTALL "Add install rules" ${top_level})
option(LSCHED_WERROR "Treat warnings as errors" OFF)
set(LSCHED_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow)
if(LSCHED_WERROR)
    add_compile_options(-Werror)
endif()
if(LSCHED_SANITIZE)
    add_compile_options(-fsanitize=${LSCHED_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${LSCHED_SANITIZE})
endif()

include(GNUInstallDirs)
add_subdirectory(lib)
if(LSCHED_BUILD_EXAMPLES)
    add_subdirectory(examples)
    add_subdirectory(tests/bench)
endif()
if(LSCHED_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
