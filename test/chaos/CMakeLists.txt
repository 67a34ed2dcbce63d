# One short round. A silent connection takes 35 s to find out, and has its test in e2e.client.
cmake_path(GET PYTEST PARENT_PATH venv)
add_test(NAME chaos.round
         COMMAND ${venv}/python3 ${CMAKE_CURRENT_SOURCE_DIR}/chaos.py --build ${PROJECT_BINARY_DIR}
                 --releases 8 --quiet 2 --without "connection silent")
set_tests_properties(chaos.round PROPERTIES
    LABELS e2e
    TIMEOUT 1500 # it may be the first on its machine to need the last release, and build it
    COST 98
    ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/test/sandbox:${PROJECT_SOURCE_DIR}/test/release")

add_test(NAME chaos.promises COMMAND ${PYTEST} ${CMAKE_CURRENT_SOURCE_DIR}/test_promises.py)
