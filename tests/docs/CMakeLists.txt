lsched_add_python_test(docs test_pages.py)

lsched_add_python_test(docs_slurm test_on_slurm.py ${PROJECT_SOURCE_DIR}/tests/slurm/with-cluster)
if(TEST docs_slurm)
    set_tests_properties(docs_slurm PROPERTIES LABELS slurm)
endif()
