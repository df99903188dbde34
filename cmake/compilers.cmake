# How Headrace and its plug-ins are compiled.

# Floating-point results must not depend on where they are computed, so no compiler may fuse a product into a sum.
set(HEADRACE_COMPILE_OPTIONS
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers;-ffp-contract=off>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr;-Xcompiler=-Wall,-ffp-contract=off>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
  # GCC 12 sees overlapping copies inside std::string where there are none.
  list(APPEND HEADRACE_COMPILE_OPTIONS
    $<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict> $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wno-restrict>)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # Code that also runs on a GPU joins its tests with & and |, which need no branch.
  list(APPEND HEADRACE_COMPILE_OPTIONS $<$<COMPILE_LANGUAGE:CXX>:-Wno-bitwise-instead-of-logical>)
endif()

# fmt 9 turns constexpr off for nvcc, and then does not compile as C++20.
set(HEADRACE_CUDA_DEFINITIONS $<$<COMPILE_LANGUAGE:CUDA>:FMT_USE_CONSTEXPR=1>)

# Call it after find_package(CUDAToolkit), outside any function. The arguments are the default architectures.
macro(headrace_enable_cuda)
  if(NOT CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES ${ARGN} CACHE STRING "GPU architectures to build for")
  endif()
  # Targets link the static runtime, which loads the driver on first use, so programs start on machines that have none.
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)
  enable_language(CUDA)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    # Debian 12's and Ubuntu 22.04's CMake do not know nvcc's flag.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
endmacro()
