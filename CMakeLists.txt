cmake_minimum_required(VERSION 3.22)
project(sluice VERSION 0.1.0 LANGUAGES C)

set(SLUICE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(BUILD_TESTING "Build the tests" ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Sluice.cmake)

add_subdirectory(controller)
add_subdirectory(proto)
add_subdirectory(plugin-sdk/c)
add_subdirectory(sample-plugins)

if(BUILD_TESTING)
  enable_testing()
  foreach(part unit sim oracle e2e bench)
    add_subdirectory(test/${part})
  endforeach()
endif()
