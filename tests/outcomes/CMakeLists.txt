add_executable(outcomes cases.c drawn.c main.c world.c)
target_include_directories(outcomes PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(outcomes PRIVATE libsched::static m)

# They follow millions of tasks, which is for an optimised build. Sanitizers get a taste.
if(LSCHED_SANITIZE)
    add_test(NAME outcomes_drawn COMMAND outcomes drawn 1 2)
else()
    add_test(NAME outcomes_cases COMMAND outcomes cases 1 1)
    add_test(NAME outcomes_drawn COMMAND outcomes drawn 1 30)
    set_tests_properties(outcomes_cases PROPERTIES TIMEOUT 600)
endif()
set_tests_properties(outcomes_drawn PROPERTIES TIMEOUT 600)
