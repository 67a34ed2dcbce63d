# Each plugin is built as libexec/sluice/plugins/NAME, and installed under the same path.
set(plugin_dir ${PROJECT_BINARY_DIR}/${SLUICE_PLUGIN_DIR})

add_library(sample_common STATIC common/endpoint.c common/hosted.c common/oauth2.c common/options.c)
target_include_directories(sample_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sample_common PUBLIC Sluice::plugin sluice_io sluice_lang)

foreach(name cloudwatch datadog graphite influxdb newrelic prometheus web webhook)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE sample_common)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${plugin_dir})
  install(TARGETS ${name} DESTINATION ${SLUICE_PLUGIN_DIR})
endforeach()

# All of a router but its main() is in a library, which the unit tests link too.
set(routers alb gateway-api istio nginx traefik)
file(GLOB sources CONFIGURE_DEPENDS routers/*.c routers/*/*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(sluice_routers STATIC ${sources})
target_link_libraries(sluice_routers PUBLIC sample_common)
foreach(name ${routers})
  string(REPLACE "-" "_" symbol ${name}_router)
  add_executable(${name} routers/main.c)
  target_compile_definitions(${name} PRIVATE ROUTER=${symbol})
  target_link_libraries(${name} PRIVATE sluice_routers)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${plugin_dir})
  install(TARGETS ${name} DESTINATION ${SLUICE_PLUGIN_DIR})
endforeach()

configure_file(release-window/release_window.py ${plugin_dir}/release-window COPYONLY)
install(PROGRAMS ${plugin_dir}/release-window DESTINATION ${SLUICE_PLUGIN_DIR})

# The other two SDKs are installed as source, for pip and for Go's `replace`.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/plugin-sdk/python ${PROJECT_SOURCE_DIR}/plugin-sdk/go
        DESTINATION ${CMAKE_INSTALL_DATADIR}/sluice/sdk
        REGEX "/(__pycache__|\\.[a-z]+_cache|probe|routerprobe)$" EXCLUDE)

include(Go.cmake)
