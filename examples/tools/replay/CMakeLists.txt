# The parser stands alone, so that tests and fuzzers can link it.
add_library(job_log STATIC job_log.c rows.c sacct.c swf.c)
target_include_directories(job_log PUBLIC .)
target_link_libraries(job_log PUBLIC libsched::static)

add_executable(lsched-replay die.c input.c jobs.c main.c names.c report.c simulate.c)
target_link_libraries(lsched-replay PRIVATE job_log)
if(LSCHED_INSTALL)
    install(TARGETS lsched-replay)
    install(FILES lsched-replay.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
