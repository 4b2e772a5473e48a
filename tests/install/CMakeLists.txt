if(LSCHED_INSTALL)
    lsched_add_python_test(install test_install.py)
endif()
