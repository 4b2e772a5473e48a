file(GLOB programs CONFIGURE_DEPENDS test_*.c)
foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    lsched_add_test(${name} ${source})
endforeach()

find_package(Threads REQUIRED)
target_link_libraries(test_threads PRIVATE Threads::Threads)
