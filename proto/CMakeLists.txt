# sluice_proto: the plugin protocol's messages for C, generated at build time.
# Include them as "sluice/plugin/v1/plugin.pb-c.h".
include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

set(proto sluice/plugin/v1/plugin.proto)
set(generated "${CMAKE_CURRENT_BINARY_DIR}/sluice/plugin/v1/plugin.pb-c")

add_custom_command(
  OUTPUT "${generated}.c" "${generated}.h"
  COMMAND "${PROTOC_C}" "--proto_path=${CMAKE_CURRENT_SOURCE_DIR}"
          "--c_out=${CMAKE_CURRENT_BINARY_DIR}" "${proto}"
  DEPENDS "${proto}"
  COMMENT "Generating C code from ${proto}"
  VERBATIM)

add_library(sluice_proto STATIC "${generated}.c" "${generated}.h")
target_include_directories(sluice_proto SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sluice_proto PUBLIC PkgConfig::PROTOBUF_C)
# The C SDK's library takes these objects in.
set_target_properties(sluice_proto PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  C_VISIBILITY_PRESET hidden)

install(FILES "${proto}" DESTINATION "${CMAKE_INSTALL_DATADIR}/sluice/proto/sluice/plugin/v1")
