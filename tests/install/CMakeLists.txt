if(LSCHED_INSTALL)
    lsched_add_python_test(install test_install.py)
endif()
lsched_add_python_test(amalgamation test_amalgamation.py)
