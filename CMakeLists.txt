cmake_minimum_required(VERSION 3.25)
project(redoubt VERSION 0.1.0 LANGUAGES CXX)

option(REDOUBT_TESTS "Build the C++ tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
add_compile_options(-Wall -Wextra -Wconversion -Wno-missing-field-initializers)

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(spdlog REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(libmariadb REQUIRED IMPORTED_TARGET libmariadb)

# One object library a folder, linking the outside libraries that the folder owns.
function(redoubt_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_library(redoubt_${name} OBJECT ${sources})
  target_include_directories(redoubt_${name} PUBLIC src)
  target_link_libraries(redoubt_${name} PUBLIC fmt::fmt Threads::Threads PRIVATE ${ARGN})
  set_property(GLOBAL APPEND PROPERTY redoubt_folders redoubt_${name})
endfunction()

redoubt_folder(core)
redoubt_folder(log spdlog::spdlog)
redoubt_folder(db SQLite::SQLite3 PkgConfig::libpq PkgConfig::libmariadb OpenSSL::Crypto)
redoubt_folder(http Boost::headers CURL::libcurl OpenSSL::SSL)
redoubt_folder(config tomlplusplus::tomlplusplus OpenSSL::Crypto)
redoubt_folder(store)
redoubt_folder(alert)
redoubt_folder(peer OpenSSL::Crypto)
redoubt_folder(receiver)
redoubt_folder(relay)
redoubt_folder(ops)
redoubt_folder(app)

file(GLOB_RECURSE sql_files CONFIGURE_DEPENDS src/store/sql/*.sql)
add_custom_command(
  OUTPUT sql_files.cpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/src/store/sql -DOUTPUT=sql_files.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${sql_files} cmake/embed.cmake)

get_property(folders GLOBAL PROPERTY redoubt_folders)
add_library(libredoubt STATIC sql_files.cpp)
set_target_properties(libredoubt PROPERTIES OUTPUT_NAME redoubt)
target_link_libraries(libredoubt PUBLIC ${folders})

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(redoubt ${cli_sources})
target_compile_definitions(redoubt PRIVATE REDOUBT_VERSION="${PROJECT_VERSION}")
target_link_libraries(redoubt PRIVATE libredoubt CLI11::CLI11)

if(REDOUBT_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(redoubt_tests ${test_sources})
  target_include_directories(redoubt_tests PRIVATE tests/unit)
  # Optimising the tests' own code would only double the time to build them.
  target_compile_options(redoubt_tests PRIVATE -O0)
  target_link_libraries(redoubt_tests PRIVATE libredoubt GTest::gmock_main)
endif()
