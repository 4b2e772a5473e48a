# The simulation is a library of its own, so that a fuzzer can drive it too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(simulation STATIC ${sources})
target_include_directories(simulation PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(simulation PUBLIC libsched::static)

add_executable(simulate main.c)
target_link_libraries(simulate PRIVATE simulation)

# Sanitizers make it several times slower, and fewer seeds may miss a rare path.
set(arguments --expect-rare-paths 201 400)
if(LSCHED_SANITIZE)
    set(arguments 301 400)
endif()
add_test(NAME simulation COMMAND simulate ${arguments})
set_tests_properties(simulation PROPERTIES TIMEOUT 600)
