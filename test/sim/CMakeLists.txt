file(GLOB sources CONFIGURE_DEPENDS *.c scenarios/*.c)
add_executable(sim ${sources})
target_include_directories(sim PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sim PRIVATE sluice_engine)

add_test(NAME sim.faults COMMAND sim --runs 100)
add_test(NAME sim.crashes COMMAND sim --runs 2 --crash-everywhere)
set_tests_properties(sim.faults sim.crashes PROPERTIES LABELS sim TIMEOUT 900)
