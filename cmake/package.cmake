# What `cmake --install` gives. The component Runtime runs flowgraphs, and Development adds find_package(Headrace).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Sets `result` to the given headers and all that they include, as paths from the top of the source.
function(headrace_included_headers result)
  set(pending ${ARGN})
  set(found "")
  while(pending)
    list(POP_FRONT pending header)
    if(header IN_LIST found OR header STREQUAL "build_id.h")
      continue()
    endif()
    list(APPEND found ${header})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
    file(STRINGS ${PROJECT_SOURCE_DIR}/${header} lines REGEX "^#include \"headrace/")
    list(TRANSFORM lines REPLACE "^#include \"headrace/([^\"]*)\".*" "\\1")
    list(APPEND pending ${lines})
  endwhile()
  list(SORT found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Sets `result` to the public headers in the given folders, which say so beside their `#pragma once`.
function(headrace_public_headers result)
  list(TRANSFORM ARGN APPEND /*.h OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE headers RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
  set(marked "")
  foreach(header ${headers})
    file(STRINGS ${PROJECT_SOURCE_DIR}/${header} mark REGEX "^#pragma once  // Public header\\.$")
    if(mark)
      list(APPEND marked ${header})
    endif()
  endforeach()
  set(${result} ${marked} PARENT_SCOPE)
endfunction()

# Only public headers are promised. What they include is installed because they need it, and so is the plug-ins' stamp.
headrace_public_headers(public_in_core core)
headrace_public_headers(public_elsewhere blocks runtime)
headrace_included_headers(block_headers ${public_in_core} core/plugin_stamp.h)
headrace_included_headers(installed_headers ${block_headers} ${public_elsewhere})

# A plug-in has the layouts and inline code of these headers built in, so any change to them makes it stale.
set(hashes "")
foreach(header ${block_headers})
  file(SHA256 ${PROJECT_SOURCE_DIR}/${header} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash ${hashes})
string(SUBSTRING ${hash} 0 12 hash)
file(CONFIGURE OUTPUT ${HEADRACE_INCLUDE_DIR}/headrace/build_id.h @ONLY CONTENT [[
#pragma once

#define HEADRACE_BUILD_VERSION "@PROJECT_VERSION@"
#define HEADRACE_BUILD_HEADERS "@hash@"
]])

file(RELATIVE_PATH HEADRACE_LIB_FROM_BIN ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

function(headrace_install_programs)
  set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH $ORIGIN/${HEADRACE_LIB_FROM_BIN})
  if(SKBUILD)
    set_property(TARGET ${ARGN} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${HEADRACE_LIB_FROM_BIN}/bundled)
  endif()
  install(TARGETS ${ARGN} COMPONENT Runtime)
endfunction()

install(TARGETS headrace_shared LIBRARY COMPONENT Runtime)
install(DIRECTORY flowgraphs DESTINATION ${CMAKE_INSTALL_DATADIR}/headrace COMPONENT Runtime PATTERN __pycache__ EXCLUDE)

foreach(header ${installed_headers})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/headrace/${folder} COMPONENT Development)
endforeach()
install(FILES ${HEADRACE_INCLUDE_DIR}/headrace/build_id.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/headrace
  COMPONENT Development)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Headrace)
configure_package_config_file(cmake/HeadraceConfig.cmake.in package/HeadraceConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR
  NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(package/HeadraceConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/HeadraceConfig.cmake ${PROJECT_BINARY_DIR}/package/HeadraceConfigVersion.cmake
              cmake/add_plugin.cmake cmake/compilers.cmake cmake/plugin_stamp.cpp
  DESTINATION ${package_dir} COMPONENT Development)
