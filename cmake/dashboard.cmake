# Makes the dashboard one page, with its styles and scripts inside, as only "/" loads without a key.
# Writes generated/dashboard.inc, a C++ string literal, and the same as generated/dashboard.html.
# `cmake -P` on this file writes both under the current folder.
cmake_minimum_required(VERSION 3.25)

# Version 4 names its browser build chart.umd, and version 3 chart.min.
find_file(CHART_JS NAMES chart.umd.min.js chart.umd.js chart.min.js
  PATHS /usr/share /usr/local/share PATH_SUFFIXES javascript/chart.js)
if(NOT EXISTS "${CHART_JS}")
  message(FATAL_ERROR "The dashboard needs Chart.js 3.9 or 4. Install libjs-chart.js, or name its "
                      "browser build with -DCHART_JS=/path/to/chart.min.js.")
endif()

block()
  set(folder ${CMAKE_CURRENT_LIST_DIR}/../src/app/admin/dashboard)
  # Modules, each after those that it imports. They are joined into one, so no two may share a name
  # at their top level.
  set(script_files dom.js japanese.js language.js api.js route.js format.js words.js parts.js
    filters.js dialog.js charts.js engines.js open_turns.js now.js history.js ceilings.js lengths.js
    teams.js users.js observed.js export.js requests.js timeline.js turn.js savings.js batches.js
    keys.js frame.js main.js)
  list(TRANSFORM script_files PREPEND ${folder}/)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    ${folder}/page.html ${folder}/style.css ${script_files} ${CHART_JS})

  file(READ ${folder}/page.html page)
  file(READ ${folder}/style.css style)
  file(READ ${CHART_JS} chart_js)
  string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" chart_js "${chart_js}")
  set(scripts "")
  foreach(file IN LISTS script_files)
    file(READ ${file} text)
    string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
    string(REPLACE "\nexport " "\n" text "${text}")
    string(APPEND scripts "${text}\n")
  endforeach()
  if("${chart_js}${scripts}" MATCHES "</script|<!--")
    message(FATAL_ERROR "A script holds \"${CMAKE_MATCH_0}\", so it cannot be put in the page.")
  endif()

  string(CONFIGURE "${page}" page @ONLY)
  file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/dashboard.html CONTENT "@page@" @ONLY)
  file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/dashboard.inc
    CONTENT "R\"dashboard(@page@)dashboard\"\n" @ONLY)
endblock()
