file(GLOB sources CONFIGURE_DEPENDS *.c scenarios/*.c)
add_executable(sim ${sources})
target_include_directories(sim PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sim PRIVATE sluice_engine)

add_test(NAME sim.faults COMMAND sim --scenario canary --runs 100)
add_test(NAME sim.crashes COMMAND sim --scenario canary --runs 4 --crash-everywhere)
add_test(NAME sim.waves COMMAND sim --scenario waves --runs 10)
set_tests_properties(sim.faults sim.crashes sim.waves PROPERTIES LABELS sim TIMEOUT 900 COST 60)
