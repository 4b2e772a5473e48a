if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
    message(FATAL_ERROR "libsched needs 64-bit Linux: its ledger uses 128-bit integers, and its "
                        "backends use epoll.")
endif()

find_path(UTHASH_INCLUDE_DIR uthash.h DOC "The folder that holds uthash.h")
if(NOT UTHASH_INCLUDE_DIR)
    message(FATAL_ERROR "uthash.h was not found. Install uthash-dev (Debian, Ubuntu) or "
                        "uthash-devel (Fedora), or pass -DUTHASH_INCLUDE_DIR=FOLDER.")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

add_library(libsched_objects OBJECT ${sources})
set_target_properties(libsched_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(libsched_objects PRIVATE . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(libsched_objects SYSTEM PRIVATE ${UTHASH_INCLUDE_DIR})
target_compile_definitions(libsched_objects PRIVATE $<$<CONFIG:Debug>:LSCHED_CHECK_INVARIANTS>)
# Our hot loops run two or three times, so vectorising them only adds set-up.
target_compile_options(libsched_objects PRIVATE -fno-tree-vectorize)

# Inlining across the core's small files saves an eighth of its work. Compiling them as one gets
# that without link-time optimisation, whose archives only the same compiler can read.
if(CMAKE_BUILD_TYPE MATCHES "^Rel")
    file(GLOB_RECURSE backend_sources os/*.c backend/*.c driver/*.c base/text.c)
    set_source_files_properties(${backend_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    set_target_properties(libsched_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()

add_library(libsched SHARED $<TARGET_OBJECTS:libsched_objects>)
add_library(libsched_static STATIC $<TARGET_OBJECTS:libsched_objects>)
add_library(libsched::libsched ALIAS libsched)
add_library(libsched::static ALIAS libsched_static)

foreach(library libsched libsched_static)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME sched)
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
set_target_properties(libsched_static PROPERTIES EXPORT_NAME static)
set_target_properties(libsched PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libsched.map)
target_link_options(libsched PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libsched.map)

add_custom_target(libsched-amalgamation VERBATIM
    COMMENT "Writing libsched.c and libsched.h in ${PROJECT_BINARY_DIR}/amalgamation"
    COMMAND ${CMAKE_COMMAND} -DUTHASH_INCLUDE_DIR=${UTHASH_INCLUDE_DIR}
            -DOUTPUT=${PROJECT_BINARY_DIR}/amalgamation
            -P ${CMAKE_CURRENT_SOURCE_DIR}/amalgamate.cmake)

if(LSCHED_INSTALL)
    include(CMakePackageConfigHelpers)
    set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/libsched)
    install(TARGETS libsched libsched_static EXPORT libsched)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/libsched TYPE INCLUDE)
    install(EXPORT libsched NAMESPACE libsched:: FILE libschedConfig.cmake
            DESTINATION ${package_dir})
    write_basic_package_version_file(libschedConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libschedConfigVersion.cmake
            DESTINATION ${package_dir})

    # Relative to the file itself, so that `cmake --install --prefix` and a moved tree both work.
    file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
         ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    configure_file(libsched.pc.in libsched.pc @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libsched.pc
            DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
