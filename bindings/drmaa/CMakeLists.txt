find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c)

# It holds its own copy of libsched, so that this one file is all that a program needs.
add_library(libsched_drmaa SHARED ${sources})
add_library(libsched::drmaa ALIAS libsched_drmaa)
set_target_properties(libsched_drmaa PROPERTIES OUTPUT_NAME sched-drmaa EXPORT_NAME drmaa
    VERSION 1.0 SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_definitions(libsched_drmaa PRIVATE _GNU_SOURCE)
target_include_directories(libsched_drmaa PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/libsched-drmaa>)
target_link_libraries(libsched_drmaa PRIVATE libsched::static Threads::Threads)
# Its thread may outlive a session, so dlclose() must not unmap it.
target_link_options(libsched_drmaa PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)

if(LSCHED_INSTALL)
    install(TARGETS libsched_drmaa EXPORT libsched)
    # In a folder of its own, since other vendors' headers have the same name.
    install(FILES include/drmaa.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/libsched-drmaa)
endif()
