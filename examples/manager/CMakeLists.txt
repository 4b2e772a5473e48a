add_executable(manager inputs.c main.c manager.c state.c system.c wire.c worker.c)
target_link_libraries(manager PRIVATE libsched::static)
