# test/e2e/test_compare_charts.py runs the whole script.
add_test(NAME charts.objects COMMAND ${PYTEST} ${CMAKE_CURRENT_SOURCE_DIR}/test_objects.py)
add_test(NAME charts.forecast COMMAND ${PYTEST} ${CMAKE_CURRENT_SOURCE_DIR}/test_forecast.py)
