# Each targets/NAME.c is a libFuzzer program, fuzz_NAME, that scripts/fuzz builds and runs. They call
# only code that does no I/O. Other builds compile them too, so that they stay in step.
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)

set(plugin ${PROJECT_SOURCE_DIR}/controller/plugin)
set(samples ${PROJECT_SOURCE_DIR}/sample-plugins)
add_library(sluice_fuzz STATIC fuzz.c ${plugin}/config.c ${plugin}/handshake.c ${plugin}/kind.c
                               ${plugin}/message.c ${plugin}/method.c ${plugin}/state.c
                               ${plugin}/router_reply.c ${samples}/prometheus/moment.c)
target_include_directories(sluice_fuzz PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${samples})
target_link_libraries(sluice_fuzz PUBLIC sluice_domain sluice_proto)

foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  if(SLUICE_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE sluice_fuzz)
endforeach()

target_sources(fuzz_flux_tables PRIVATE ${samples}/influxdb/tables.c)
target_sources(fuzz_webhook PRIVATE ${PROJECT_SOURCE_DIR}/controller/web/push.c)
target_sources(fuzz_script_reply PRIVATE ${plugin}/script_call.c)
target_sources(fuzz_planners PRIVATE object_mutator.c
                                     ${PROJECT_SOURCE_DIR}/controller/engine/planner_table.c)
target_link_libraries(fuzz_planners PRIVATE sim_api sluice_status_tree)
target_link_options(fuzz_planners PRIVATE LINKER:--wrap=json_object_get,--wrap=sl_store_table)
target_link_libraries(fuzz_pull_request PRIVATE sluice_plan)
target_link_libraries(fuzz_records PRIVATE sluice_plan)
target_link_libraries(fuzz_redaction PRIVATE sluice_source)
target_link_libraries(fuzz_remotes PRIVATE sluice_source)
target_link_libraries(fuzz_merge PRIVATE sluice_plan sluice_kube)
target_link_libraries(fuzz_manifest PRIVATE sluice_web)

add_library(fuzz_value_mutator OBJECT value_mutator.c)
add_library(fuzz_plugin_call OBJECT plugin_call.c)
target_include_directories(fuzz_plugin_call PRIVATE ${PROJECT_SOURCE_DIR}/plugin-sdk/c/src)
target_link_libraries(fuzz_value_mutator PRIVATE sluice_fuzz)
target_link_libraries(fuzz_plugin_call PRIVATE sluice_fuzz Sluice::plugin sluice_grpc)
foreach(name manifest merge providers routers)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_value_mutator)
endforeach()
target_link_libraries(fuzz_routers PRIVATE fuzz_plugin_call sluice_routers)
target_link_libraries(fuzz_providers PRIVATE fuzz_plugin_call sample_common)
target_link_options(fuzz_providers PRIVATE LINKER:--wrap=serve_with_http,--wrap=sl_http_send)

# These two targets call parts of programs, which other builds need not compile a second time.
if(SLUICE_FUZZ)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/controller/cli/*.c)
  list(FILTER sources EXCLUDE REGEX "/cli/(main|plugin/init)\\.c$")
  add_library(fuzz_cli STATIC ${sources})
  target_link_libraries(fuzz_cli PUBLIC sluice_web)
  target_link_libraries(fuzz_manifest PRIVATE fuzz_cli)

  foreach(name cloudwatch datadog graphite influxdb newrelic prometheus)
    file(GLOB sources CONFIGURE_DEPENDS ${samples}/${name}/*.c)
    target_sources(fuzz_providers PRIVATE ${sources})
    set_source_files_properties(${samples}/${name}/main.c PROPERTIES
        COMPILE_DEFINITIONS main=${name}_main COMPILE_OPTIONS -Wno-missing-prototypes)
  endforeach()
endif()
