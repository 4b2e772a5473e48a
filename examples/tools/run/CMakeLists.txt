# What reads and writes text does no I/O and is a library of its own, so that it can be fuzzed.
file(GLOB format_sources CONFIGURE_DEPENDS formats/*.c)
add_library(lsched_run_formats STATIC ${format_sources})
target_include_directories(lsched_run_formats PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(lsched_run_formats PUBLIC _GNU_SOURCE)
target_link_libraries(lsched_run_formats PUBLIC libsched::static)

file(GLOB sources CONFIGURE_DEPENDS *.c bundle/*.c status/*.c)
add_executable(lsched-run ${sources})
target_link_libraries(lsched-run PRIVATE lsched_run_formats)

if(LSCHED_INSTALL)
    install(TARGETS lsched-run)
    install(FILES lsched-run.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
