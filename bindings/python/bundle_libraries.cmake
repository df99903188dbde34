# Copies the small libraries that HEADRACE_LIBRARIES link into the wheel, with their licences where dpkg knows them.
# The wheel then needs only the C and C++ runtimes, and NVIDIA's own libraries for a GPU.
# They have a folder of their own, since beside libheadrace.so they would hide the system's from a plug-in's build.

file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${HEADRACE_LIBRARIES} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so" "^lib(cu|nv|headrace)")
find_program(DPKG_QUERY dpkg-query)

foreach(library ${libraries})
  # A wheel cannot hold links, so the file itself takes the name that is linked against.
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} real_path)
  file(INSTALL ${real_path} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/bundled RENAME ${name})
  if(DPKG_QUERY)
    execute_process(COMMAND ${DPKG_QUERY} --search "*/${name}" OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" package "${owner}")
    if(EXISTS /usr/share/doc/${package}/copyright)
      file(INSTALL /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_PREFIX}/share/licenses RENAME ${package})
    endif()
  endif()
endforeach()
