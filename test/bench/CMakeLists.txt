add_executable(instant instant.c)
target_link_libraries(instant PRIVATE Sluice::plugin)
