add_executable(instant instant.c)
target_link_libraries(instant PRIVATE Sluice::plugin)

add_test(NAME bench.harness COMMAND ${PYTEST} ${CMAKE_CURRENT_SOURCE_DIR}/test_harness.py)
set_tests_properties(bench.harness PROPERTIES
    LABELS e2e
    TIMEOUT 900
    ENVIRONMENT "SLUICE_BUILD=${PROJECT_BINARY_DIR}")
