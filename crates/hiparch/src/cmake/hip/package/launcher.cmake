# Puts hiparch in front of every compile and link. CMake's own rules decide which commands get the
# flags of hip::device, and the launcher acts on those commands alone.

function(_hiparch_hip_use_launcher launcher stamp)
  get_property(scheduled GLOBAL PROPERTY _hiparch_hip_launcher SET)
  set_property(GLOBAL PROPERTY _hiparch_hip_launcher "${launcher}")
  set_property(GLOBAL PROPERTY _hiparch_hip_stamp "${stamp}")
  if(NOT scheduled)
    # Deferred twice, to come after the project's own deferred calls.
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}"
      CALL cmake_language DEFER CALL _hiparch_hip_finish)
  endif()
endfunction()

# Other launchers, such as ccache, go inside ours, so that they see the real compiler.
function(_hiparch_hip_wrap variable)
  get_property(ours GLOBAL PROPERTY _hiparch_hip_launcher)
  if(NOT "--hiparch-compiler" IN_LIST ${variable})
    set(${variable} ${ours} ${${variable}} --hiparch-compiler PARENT_SCOPE)
  endif()
endfunction()

# A try_compile is a project of its own, and takes its launchers from the environment.
function(_hiparch_hip_launch_try_compiles)
  foreach(name IN ITEMS CMAKE_CXX_COMPILER_LAUNCHER CMAKE_CXX_LINKER_LAUNCHER)
    get_property(saved GLOBAL PROPERTY _hiparch_hip_saved_${name} SET)
    if(NOT saved)
      set(launcher "$ENV{${name}}")
      set_property(GLOBAL PROPERTY _hiparch_hip_saved_${name} "(${launcher})")
      _hiparch_hip_wrap(launcher)
      set(ENV{${name}} "${launcher}")
    endif()
  endforeach()
endfunction()

function(_hiparch_hip_compiled_targets variable directory)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  set(found "")
  foreach(target IN LISTS targets)
    get_property(type TARGET ${target} PROPERTY TYPE)
    if(NOT type MATCHES "^(UTILITY|INTERFACE_LIBRARY)$")
      list(APPEND found ${target})
    endif()
  endforeach()
  get_property(subdirectories DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    _hiparch_hip_compiled_targets(below "${subdirectory}")
    list(APPEND found ${below})
  endforeach()
  set(${variable} "${found}" PARENT_SCOPE)
endfunction()

function(_hiparch_hip_finish)
  _hiparch_hip_compiled_targets(targets "${CMAKE_SOURCE_DIR}")
  foreach(target IN LISTS targets)
    _hiparch_hip_launch_target(${target})
    _hiparch_hip_complete_target(${target})
  endforeach()
  _hiparch_hip_stop_scanning(${targets})

  # The CMake dialogs configure again in the same process.
  foreach(name IN ITEMS CMAKE_CXX_COMPILER_LAUNCHER CMAKE_CXX_LINKER_LAUNCHER)
    get_property(saved GLOBAL PROPERTY _hiparch_hip_saved_${name})
    if(saved MATCHES "^\\((.*)\\)$")
      set(ENV{${name}} "${CMAKE_MATCH_1}")
    endif()
  endforeach()
endfunction()

function(_hiparch_hip_launch_target target)
  # This older way to ask for ccache would put it outside the launcher, where it caches nothing.
  get_property(cache TARGET ${target} PROPERTY RULE_LAUNCH_COMPILE)
  if(cache MATCHES "^[^ ]*ccache$")
    set_property(TARGET ${target} PROPERTY RULE_LAUNCH_COMPILE "")
    foreach(language IN ITEMS C CXX CUDA HIP)
      set_property(TARGET ${target} APPEND PROPERTY ${language}_COMPILER_LAUNCHER "${cache}")
    endforeach()
  endif()

  get_property(directory TARGET ${target} PROPERTY BINARY_DIR)
  get_directory_property(cxx DIRECTORY "${directory}" DEFINITION CMAKE_CXX_COMPILER)
  get_directory_property(hip DIRECTORY "${directory}" DEFINITION CMAKE_HIP_COMPILER)
  set(properties CXX_COMPILER_LAUNCHER CXX_LINKER_LAUNCHER)
  if(hip MATCHES "hiparch-clang")
    list(APPEND properties HIP_COMPILER_LAUNCHER)
  endif()
  foreach(property IN LISTS properties)
    get_property(launcher TARGET ${target} PROPERTY ${property})
    _hiparch_hip_wrap(launcher)
    set_property(TARGET ${target} PROPERTY ${property} "${launcher}")
  endforeach()

  # hipcc makes device code of every source, though no flag in the build files says for what.
  if(cxx MATCHES "(^|/)hipcc[^/]*$")
    get_property(stamp GLOBAL PROPERTY _hiparch_hip_stamp)
    set_property(TARGET ${target} APPEND PROPERTY
      COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:${stamp}>")
  endif()
endfunction()

function(_hiparch_hip_complete_target target)
  # A target that was made before the package was found has none.
  get_property(stated TARGET ${target} PROPERTY HIP_ARCHITECTURES SET)
  if(NOT stated)
    get_property(architectures GLOBAL PROPERTY _hiparch_hip_architectures)
    set_property(TARGET ${target} PROPERTY HIP_ARCHITECTURES "${architectures}")
  endif()

  # AMD's FindHIP makes up a link language of this name.
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  get_property(linker TARGET ${target} PROPERTY LINKER_LANGUAGE)
  if(linker STREQUAL "HIP" AND NOT "HIP" IN_LIST languages)
    set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CXX)
  endif()

  # What hip_add_* asked for. target_link_libraries would bind the project to one of its signatures.
  get_property(type TARGET ${target} PROPERTY TYPE)
  get_property(needs GLOBAL PROPERTY _hiparch_hip_needs_${target})
  foreach(need IN LISTS needs)
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${need}")
    if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "$<LINK_ONLY:${need}>")
    endif()
  endforeach()
endfunction()

# CMake scans C++20 sources for imports with no launcher, and no scanner can read HIP. A project
# with no modules loses nothing.
function(_hiparch_hip_stop_scanning)
  foreach(target IN LISTS ARGN)
    get_property(modules TARGET ${target} PROPERTY CXX_MODULE_SETS)
    get_property(standard_module TARGET ${target} PROPERTY CXX_MODULE_STD)
    if(modules OR standard_module)
      return()
    endif()
  endforeach()
  foreach(target IN LISTS ARGN)
    get_property(stated TARGET ${target} PROPERTY CXX_SCAN_FOR_MODULES SET)
    if(NOT stated)
      set_property(TARGET ${target} PROPERTY CXX_SCAN_FOR_MODULES OFF)
    endif()
  endforeach()
endfunction()
