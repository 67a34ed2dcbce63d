# The plugins in Go. Each is left out, with a notice, when there is no Go new enough for it.
option(SLUICE_GO_PLUGINS "Build approval and argo-bridge if Go is found" ON)
find_program(GO go)

set(go_version 0)
if(SLUICE_GO_PLUGINS AND GO)
  execute_process(COMMAND ${GO} env GOVERSION OUTPUT_VARIABLE reported)
  string(REGEX MATCH "[0-9.]+" go_version "${reported}")
endif()

foreach(name approval argo-bridge)
  set(module ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  file(STRINGS ${module}/go.mod directive REGEX "^go ")
  string(REGEX MATCH "[0-9.]+" needed "${directive}")
  if(NOT go_version VERSION_GREATER_EQUAL needed)
    message(STATUS "Not building the plugin ${name}: it needs Go ${needed} and SLUICE_GO_PLUGINS")
    continue()
  endif()

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${module}/*.go ${module}/go.*
       ${PROJECT_SOURCE_DIR}/plugin-sdk/go/*.go)
  add_custom_command(
    OUTPUT ${plugin_dir}/${name}
    COMMAND ${CMAKE_COMMAND} -E env CGO_ENABLED=0
            ${GO} build -trimpath -buildvcs=false -ldflags=-s -o ${plugin_dir}/${name}
    DEPENDS ${sources}
    WORKING_DIRECTORY ${module}
    COMMENT "Building the Go plugin ${name}"
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${plugin_dir}/${name})
  install(PROGRAMS ${plugin_dir}/${name} DESTINATION ${SLUICE_PLUGIN_DIR})
endforeach()
