# Builds the templates into `sluice`, for `sluice plugin init`.
file(GLOB templates LIST_DIRECTORIES false CONFIGURE_DEPENDS */*)
add_library(sluice_templates STATIC)
sluice_embed(sluice_templates sl_plugin_templates . ${templates})
target_link_libraries(sluice_templates PRIVATE sluice_base)
target_compile_definitions(sluice_templates INTERFACE
                           SLUICE_DATADIR="${CMAKE_INSTALL_DATADIR}" SLUICE_LIBDIR="${CMAKE_INSTALL_LIBDIR}")
target_link_libraries(sluice PRIVATE sluice_templates)

# The build tree mirrors the installed one, so `sluice` finds the SDKs the same way in both.
function(mirror path original)
  if(NOT IS_ABSOLUTE "${path}" AND NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
    cmake_path(GET path PARENT_PATH folder)
    file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
    file(CREATE_LINK "${original}" "${PROJECT_BINARY_DIR}/${path}" SYMBOLIC)
  endif()
endfunction()
set(built_sdk ${PROJECT_BINARY_DIR}/plugin-sdk/c)
mirror(${CMAKE_INSTALL_INCLUDEDIR} ${PROJECT_SOURCE_DIR}/plugin-sdk/c/include)
mirror(${CMAKE_INSTALL_LIBDIR}/libsluice-plugin.a ${built_sdk}/libsluice-plugin.a)
mirror(${CMAKE_INSTALL_DATADIR}/sluice/sdk ${PROJECT_SOURCE_DIR}/plugin-sdk)
mirror(${CMAKE_INSTALL_DATADIR}/sluice/sandbox ${PROJECT_SOURCE_DIR}/test/sandbox)
configure_file(${built_sdk}/sluice-plugin.pc
               ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}/pkgconfig/sluice-plugin.pc COPYONLY)

# So that the template in C meets the project's warnings and clang-tidy.
if(BUILD_TESTING)
  add_library(template_c OBJECT c/handlers.c c/main.c c/test_handlers.c)
  target_link_libraries(template_c PRIVATE Sluice::plugin)
endif()
