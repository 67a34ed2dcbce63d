add_library(sim_api STATIC api/kinds.c api/patch.c api/script.c api/server.c)
target_include_directories(sim_api PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sim_api PUBLIC sluice_domain)
if(NOT BUILD_TESTING)
  return() # A build for fuzzing needs only the API server.
endif()

add_executable(sim_relay api/relay.c)
target_link_libraries(sim_relay PRIVATE sim_api sluice_kube)

# What fakes/ defines is found before the libraries are searched, so their own stays out. If the
# linker finds a function twice, the engine has begun to use one that the fake of its header lacks.
file(GLOB sources CONFIGURE_DEPENDS *.c fakes/*.c scenarios/*.c)
if(SLUICE_SANITIZE)
  list(FILTER sources EXCLUDE REGEX "fakes/jansson.c$") # It is only for speed.
endif()
set(read ${PROJECT_SOURCE_DIR}/controller/pass/read.c) # see fakes/parse.c
set_source_files_properties(${read} PROPERTIES COMPILE_DEFINITIONS
                                               sl_json_load_stored=sim_parse_shared)
add_library(sim_world OBJECT ${sources} ${read})
target_link_libraries(sim_world PUBLIC sim_api sluice_engine sluice_status_tree)
target_link_options(sim_world PUBLIC LINKER:--wrap=clock_gettime,--wrap=malloc_trim)
add_executable(sim)
target_link_libraries(sim PRIVATE sim_world)

# planted_bugs.py writes this file, which in the same way takes the place of the one that it copies.
set(planted ${CMAKE_CURRENT_BINARY_DIR}/planted.c)
set_source_files_properties(${planted} PROPERTIES GENERATED ON)
add_executable(sim_planted EXCLUDE_FROM_ALL ${planted})
target_link_libraries(sim_planted PRIVATE sim_world)

function(sim_test name)
  add_test(NAME sim.${name} COMMAND sim ${ARGN})
  set_tests_properties(sim.${name} PROPERTIES LABELS sim TIMEOUT 900 COST 60)
endfunction()

sim_test(canary --scenario canary --runs 50)
sim_test(traffic --scenario traffic --runs 25)
sim_test(chart --scenario chart --runs 15)
sim_test(waves --scenario waves --runs 3)
sim_test(story --scenario story --runs 3)
sim_test(crashes --scenario canary --crash-everywhere)
