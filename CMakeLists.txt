cmake_minimum_required(VERSION 3.25)

if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 clang++)
endif()
find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "")
endif()

project(tazuna VERSION 0.1.0 LANGUAGES CXX)

if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
   OR (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19))
  message(FATAL_ERROR "Build with clang 19 or newer (CXX=clang++-19): GCC 12 miscompiles "
                      "coroutines, and older clang lacks std::expected.")
endif()

option(TAZUNA_TESTS "Build the unit tests" OFF)
set(TAZUNA_SANITIZE "" CACHE STRING "The sanitizers to build with, as for -fsanitize")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Werror)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(TAZUNA_SANITIZE)
  add_compile_options(-fsanitize=${TAZUNA_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TAZUNA_SANITIZE})
endif()

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 CONFIG REQUIRED url)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(ICU 72 REQUIRED uc i18n)
find_path(PROTOZERO_HEADERS protozero/pbf_writer.hpp REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
find_package(OpenSSL 3 REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 3.40 REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)

# Where CMAKE_UNITY_BUILD is on, each folder given is one translation unit. The compiler and
# clang-tidy spend most of their time in system headers, and so read them once a folder.
function(add_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    target_sources(${target} PRIVATE ${sources})
  endforeach()
endfunction()

function(add_layers library)
  add_library(${library} STATIC)
  target_include_directories(${library} PUBLIC src)
  foreach(layer IN LISTS ARGN)
    file(GLOB rooms RELATIVE ${CMAKE_SOURCE_DIR} CONFIGURE_DEPENDS src/${layer}/*)
    add_folders(${library} ${rooms})
  endforeach()
endfunction()

# Plain values: no sockets, clock or disk.
add_layers(tazuna_core base formats core)
target_link_libraries(tazuna_core PUBLIC fmt::fmt
  PRIVATE Boost::url simdjson::simdjson OpenSSL::Crypto ICU::uc ICU::i18n PkgConfig::RE2
          PkgConfig::PCRE2 ZLIB::ZLIB
          $<TARGET_NAME_IF_EXISTS:yaml-cpp::yaml-cpp> $<TARGET_NAME_IF_EXISTS:yaml-cpp>)
target_compile_definitions(tazuna_core PRIVATE PCRE2_CODE_UNIT_WIDTH=8)

# The intent rules are data, built in as one string literal for each file.
file(GLOB rule_files CONFIGURE_DEPENDS src/core/intent/rules/*.rules)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${rule_files})
foreach(file IN LISTS rule_files)
  file(READ ${file} text)
  string(APPEND rule_literals "R\"rules(${text})rules\",\n")
endforeach()
file(CONFIGURE OUTPUT generated/intent_rules.inc CONTENT "@rule_literals@" @ONLY)
target_include_directories(tazuna_core PRIVATE ${CMAKE_BINARY_DIR}/generated)

add_layers(tazuna_server io gateway)
target_link_libraries(tazuna_server PUBLIC tazuna_core Threads::Threads Boost::headers
  PRIVATE SQLite::SQLite3 PkgConfig::LIBPQ PkgConfig::PROMETHEUS OpenSSL::SSL)
target_include_directories(tazuna_server SYSTEM PRIVATE ${PROTOZERO_HEADERS})
target_compile_definitions(tazuna_server PUBLIC TAZUNA_VERSION="${PROJECT_VERSION}")

add_executable(tazuna)
add_folders(tazuna src/app/cli src/app/doctor src/app/admin src/app/samples)
include(cmake/dashboard.cmake)
target_include_directories(tazuna PRIVATE ${CMAKE_BINARY_DIR}/generated)
target_link_libraries(tazuna PRIVATE tazuna_server CLI11::CLI11)
if(NOT TAZUNA_SANITIZE)
  find_library(JEMALLOC jemalloc REQUIRED)
  target_link_libraries(tazuna PRIVATE ${JEMALLOC})
endif()

# Operators run this one on their own recordings, so every build has it.
add_executable(replay_early_exit bench/replay_early_exit.cpp)
target_link_libraries(replay_early_exit PRIVATE tazuna_core)

add_custom_target(benchmarks)
foreach(benchmark IN ITEMS decide drive ledger mock_engine replay simulate)
  add_executable(${benchmark} EXCLUDE_FROM_ALL bench/${benchmark}.cpp)
  target_link_libraries(${benchmark} PRIVATE tazuna_server)
  add_dependencies(benchmarks ${benchmark})
endforeach()

if(TAZUNA_TESTS)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
  add_executable(fuzz EXCLUDE_FROM_ALL ${fuzz_sources} src/app/samples/sample.cpp)
  target_link_libraries(fuzz PRIVATE tazuna_core -fsanitize=fuzzer)

  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  add_executable(unit_tests)
  file(GLOB test_folders RELATIVE ${CMAKE_SOURCE_DIR} CONFIGURE_DEPENDS tests/*)
  add_folders(unit_tests ${test_folders})
  target_include_directories(unit_tests PRIVATE tests)
  target_link_libraries(unit_tests
    PRIVATE tazuna_server GTest::gmock rapidcheck simdjson::simdjson SQLite::SQLite3)
endif()

include(cmake/packaging.cmake)
