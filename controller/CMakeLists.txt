# A static library for each layer, made of all the sources in its folder. A layer links only what
# lies below it, so the linker too holds the planners to their promise of no I/O.
function(sluice_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(sluice_${name} STATIC ${sources})
  target_include_directories(sluice_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(sluice_${name} PUBLIC ${ARGN})
endfunction()

sluice_layer(base PkgConfig::JANSSON PkgConfig::YAML PkgConfig::PCRE2 PkgConfig::CRYPTO
             PkgConfig::ZLIB Threads::Threads m)
sluice_layer(lang sluice_base PkgConfig::LUA)
sluice_layer(api sluice_lang)
sluice_layer(pass sluice_api)
sluice_layer(domain sluice_pass)
sluice_layer(plan sluice_domain)
sluice_layer(io sluice_lang PkgConfig::CURL PkgConfig::UV)
sluice_layer(source sluice_io sluice_domain PkgConfig::ARCHIVE PkgConfig::MICROHTTPD)
sluice_layer(kube sluice_io sluice_domain)
sluice_layer(plugin sluice_source sluice_proto sluice_grpc)
sluice_layer(engine sluice_plan sluice_plugin sluice_kube sluice_source)
sluice_layer(status_tree sluice_plan)
sluice_layer(web sluice_status_tree sluice_engine PkgConfig::MICROHTTPD)

file(GLOB dashboard CONFIGURE_DEPENDS web/dashboard/*)
file(GLOB_RECURSE manifests CONFIGURE_DEPENDS deploy/*.yaml)
list(FILTER manifests EXCLUDE REGEX "/deploy/(Chart|values|templates/.*)\\.yaml$")
sluice_embed(sluice_web sl_dashboard_files web/dashboard ${dashboard})

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(sluice ${cli_sources})
target_link_libraries(sluice PRIVATE sluice_web)
set_target_properties(sluice PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
sluice_embed(sluice sl_manifest_files deploy ${manifests})
install(TARGETS sluice DESTINATION bin)

# It runs under a limit of memory, which a sanitizer's shadow would exceed at once.
add_executable(sluice_jsonnet jsonnet/main.c)
target_compile_definitions(sluice_jsonnet PRIVATE ${JSONNET_DEFINITIONS})
target_compile_options(sluice_jsonnet PRIVATE -fno-sanitize=all)
target_link_options(sluice_jsonnet PRIVATE -fno-sanitize=all)
target_include_directories(sluice_jsonnet SYSTEM PRIVATE ${JSONNET_INCLUDE_DIR})
target_link_libraries(sluice_jsonnet PRIVATE PkgConfig::JANSSON ${JSONNET_LIBRARY})
set_target_properties(sluice_jsonnet PROPERTIES OUTPUT_NAME jsonnet
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/sluice)
add_dependencies(sluice sluice_jsonnet)
install(TARGETS sluice_jsonnet DESTINATION libexec/sluice)
