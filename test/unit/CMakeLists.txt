# Each LAYER/test_NAME.c is a program, LAYER_NAME, linked with the layer that its folder names.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(sluice_test_support STATIC ${support})
target_include_directories(sluice_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sluice_test_support PUBLIC sluice_domain PkgConfig::CMOCKA)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${tests})
  string(REGEX MATCH "^([a-z_]+)/test_(.*)\\.c$" matched ${source})
  set(name ${CMAKE_MATCH_1}_${CMAKE_MATCH_2})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE sluice_test_support sluice_${CMAKE_MATCH_1})
  add_test(NAME unit.${name} COMMAND ${name})
  set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()

# It is its own plugin.
target_link_libraries(plugin_fence PRIVATE Sluice::plugin)
