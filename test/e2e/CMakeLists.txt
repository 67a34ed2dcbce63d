# One ctest test for each test_*.py, run by the pytest that scripts/setup installs.
find_program(PYTEST pytest
    HINTS "$ENV{SLUICE_CACHE}" "$ENV{XDG_CACHE_HOME}/sluice" "$ENV{HOME}/.cache/sluice"
    PATH_SUFFIXES venv/bin)
if(NOT PYTEST)
    message(FATAL_ERROR "pytest is missing: run scripts/setup, or pass -DBUILD_TESTING=OFF")
endif()

# ctest starts the costliest first, so that no long test is left to run alone at the end.
set(longest image traffic demo real_node package plugin_init upgrade compare_charts client high_availability plugin_supervision chart_updates
            appset_clusters application observability dashboard sandbox_command writing_plugins
            harness_package upgrade_plugins upgrade_interfaces manual story)

file(GLOB e2e_files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS e2e_files)
    get_filename_component(name ${file} NAME_WE)
    string(REGEX REPLACE "^test_" "" name ${name})
    list(FIND longest ${name} rank)
    set(cost 30)
    if(rank GREATER_EQUAL 0)
        math(EXPR cost "100 - ${rank}")
    endif()
    set(timeout 900)
    if(name MATCHES "^upgrade")
        set(timeout 1500) # the first on a machine builds the last release, and the others wait
    elseif(name STREQUAL "image")
        set(timeout 2400) # with an empty cache, it makes the base images too
    endif()
    add_test(NAME e2e.${name} COMMAND ${PYTEST} ${file})
    set_tests_properties(e2e.${name} PROPERTIES
        LABELS e2e
        TIMEOUT ${timeout}
        COST ${cost}
        ENVIRONMENT "SLUICE_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

add_executable(choose_version programs/choose_version.c)
target_link_libraries(choose_version PRIVATE sluice_lang)
