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
  if(name MATCHES "^routers_")
    target_sources(${name} PRIVATE routers/rows.c)
  endif()
  add_test(NAME unit.${name} COMMAND ${name})
  set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()

# These are their own plugins.
target_link_libraries(plugin_sdk_testing PRIVATE Sluice::plugin)
target_link_libraries(plugin_fence PRIVATE Sluice::plugin)
target_link_libraries(plugin_upgrade PRIVATE Sluice::plugin)
target_link_libraries(engine_plugin_info PRIVATE Sluice::plugin)

set(every_type ${CMAKE_CURRENT_BINARY_DIR}/every_type.pb-c)
add_custom_command(
  OUTPUT ${every_type}.c ${every_type}.h
  COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/plugin
          --c_out=${CMAKE_CURRENT_BINARY_DIR} every_type.proto
  DEPENDS plugin/every_type.proto
  VERBATIM)
target_sources(plugin_descriptors PRIVATE ${every_type}.c)
target_compile_definitions(plugin_descriptors PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")
