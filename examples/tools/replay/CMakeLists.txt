# The parser stands alone, so that tests and fuzzers can link it.
add_library(swf STATIC swf.c)
target_include_directories(swf PUBLIC .)

add_executable(lsched-replay die.c input.c jobs.c main.c report.c simulate.c)
target_link_libraries(lsched-replay PRIVATE swf libsched::static)
if(LSCHED_INSTALL)
    install(TARGETS lsched-replay)
endif()
