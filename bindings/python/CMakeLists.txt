# The Python package. It is staged in the build folder, where PYTHONPATH=build/python imports it with live sources.

set(HEADRACE_PYTHON AUTO CACHE STRING "Build the Python package: ON, OFF, or AUTO to build it where pybind11 is found")
if(NOT HEADRACE_PYTHON OR HEADRACE_SANITIZE)
  return()
endif()

if(NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import numpy, pybind11; print(pybind11.get_cmake_dir())"
    OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(pybind11 3 CONFIG QUIET HINTS ${pybind11_hint})
endif()
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(NOT pybind11_FOUND OR NOT DLPACK_INCLUDE_DIR)
  if(NOT HEADRACE_PYTHON STREQUAL "AUTO")
    message(FATAL_ERROR "The Python package needs Python 3.10 or later with its headers (python3-dev), "
                        "pybind11 3, NumPy, and DLPack's header (libdlpack-dev)")
  endif()
  message(STATUS "Headrace Python package: OFF")
  return()
endif()

set(HEADRACE_PACKAGE_DIR ${PROJECT_BINARY_DIR}/python/headrace)
file(MAKE_DIRECTORY ${HEADRACE_PACKAGE_DIR})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/headrace headrace/[a-z]* headrace/*.py headrace/*.pyi)
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/headrace/${entry} ${HEADRACE_PACKAGE_DIR}/${entry} SYMBOLIC)
endforeach()

# The rest of what a wheel holds.
file(MAKE_DIRECTORY ${HEADRACE_PACKAGE_DIR}/share/headrace)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/flowgraphs ${HEADRACE_PACKAGE_DIR}/share/headrace/flowgraphs SYMBOLIC)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${HEADRACE_PACKAGE_DIR}/bin SYMBOLIC)

add_custom_target(headrace_python ALL)

# headrace_python_module(NAME SOURCE...) builds the extension module headrace.NAME, as the target NAME.
function(headrace_python_module name)
  pybind11_add_module(${name} NO_EXTRAS ${ARGN})
  target_link_libraries(${name} PRIVATE headrace_shared)
  target_include_directories(${name} SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
  # Optimizing pybind11's templates further takes far longer than it saves.
  target_compile_options(${name} PRIVATE -O1)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${HEADRACE_PACKAGE_DIR}
    INSTALL_RPATH "$ORIGIN/lib;$ORIGIN/lib/bundled")
  add_dependencies(headrace_python ${name})
  if(SKBUILD)
    install(TARGETS ${name} LIBRARY DESTINATION .)
  endif()
endfunction()

headrace_python_module(_runtime device_memory.cpp graphs.cpp module.cpp python_block.cpp runs.cpp specs.cpp)
# The programs link Boost's static library, which cannot go into a module.
find_library(BOOST_PROGRAM_OPTIONS_SHARED libboost_program_options.so REQUIRED)
target_link_libraries(_runtime PRIVATE $<TARGET_OBJECTS:headrace_cli> ${BOOST_PROGRAM_OPTIONS_SHARED})
add_dependencies(_runtime headrace_cli)
target_compile_definitions(_runtime PRIVATE HEADRACE_VERSION="${PROJECT_VERSION}")

# The stubs of hr.blocks come from the declarations in the library that was just built.
set(block_stubs ${HEADRACE_PACKAGE_DIR}/blocks.pyi)
add_custom_command(OUTPUT ${block_stubs}
  COMMAND ${Python_EXECUTABLE} -B -m headrace._stubs ${block_stubs}
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/python
  DEPENDS _runtime headrace_shared headrace/_stubs.py headrace/declaration.py)
add_custom_target(headrace_block_stubs DEPENDS ${block_stubs})
add_dependencies(headrace_python headrace_block_stubs)

if(SKBUILD)
  install(FILES ${block_stubs} DESTINATION .)
  # The library embeds this font.
  install(FILES /usr/share/doc/fonts-dejavu-core/copyright DESTINATION share/licenses RENAME dejavu OPTIONAL)
  set_target_properties(headrace_shared PROPERTIES INSTALL_RPATH $ORIGIN/bundled)
  install(CODE "set(HEADRACE_LIBRARIES $<TARGET_FILE:headrace_shared> $<TARGET_FILE:_runtime>)")
  install(SCRIPT bundle_libraries.cmake)
endif()

headrace_subdirectories()
