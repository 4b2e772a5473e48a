lsched_add_test(test_sizes test_sizes.c)
target_link_libraries(test_sizes PRIVATE slurm_host)

lsched_add_python_test(abi_headers test_headers.py)
lsched_add_python_test(abi_library test_library.py)
