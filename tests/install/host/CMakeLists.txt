# Someone else's project. It takes libsched from the folder CHECKOUT, or else finds it installed.
cmake_minimum_required(VERSION 3.16)
project(host C)
set(CMAKE_C_STANDARD 99)

if(CHECKOUT)
    add_subdirectory(${CHECKOUT} libsched)
else()
    find_package(libsched ${WANTED} REQUIRED)
endif()

add_executable(shared ${SOURCE})
target_link_libraries(shared PRIVATE libsched::libsched)

add_executable(static ${SOURCE})
target_link_libraries(static PRIVATE libsched::static)

add_library(plugin MODULE ${SOURCE})
target_link_libraries(plugin PRIVATE libsched::static)
