cmake_minimum_required(VERSION 3.16)
project(gaze_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Attention.msg
  msg/AttentionArray.msg
  msg/AttentionEvent.msg
  msg/Gaze.msg
  msg/GazeArray.msg
  srv/AddTargets.srv
  srv/Calibrate.srv
  srv/RemoveTargets.srv
  srv/UseProfile.srv
  DEPENDENCIES geometry_msgs std_msgs
)

# CMake refuses to export NumPy's headers when they lie in the checkout's .venv. Nothing needs them.
if(TARGET ${PROJECT_NAME}__rosidl_generator_py)
  set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
endif()

# Each C++ file spends most of its compile time in the same headers. rosidl does not guarantee that
# its generated files can be concatenated, so scripts/setup enables this only for the pinned wheels.
option(UNITY_TYPESUPPORT "Compile each C++ type support library as one translation unit" OFF)
foreach(typesupport cpp fastrtps_c fastrtps_cpp introspection_cpp)
  set(target ${PROJECT_NAME}__rosidl_typesupport_${typesupport})
  if(UNITY_TYPESUPPORT AND TARGET ${target})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endforeach()

function(install_executable name module destination)
  configure_file(resource/executable.in executables/${name} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/executables/${name} DESTINATION ${destination})
endfunction()

install_executable(attention_node nodes.attention.node lib/${PROJECT_NAME})
install_executable(gaze_node nodes.gaze.node lib/${PROJECT_NAME})
install_executable(fusion_node nodes.fusion.node lib/${PROJECT_NAME})
foreach(node marker_node monitor player_node record_node score_node)
  install_executable(${node} nodes.${node} lib/${PROJECT_NAME})
endforeach()
install_executable(gaze-ros cli.main bin)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(pytest test TIMEOUT 900 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()

# rosidl registers the Python package of this name, with an empty __init__.py. From Lyrical on,
# ament_package() installs it, so these rules must come after that call to replace the file.
ament_get_python_install_dir(python_install_dir)
install(DIRECTORY gaze_ros/ DESTINATION ${python_install_dir}/gaze_ros
  PATTERN __pycache__ EXCLUDE
  PATTERN *.pyc EXCLUDE
  PATTERN *.nb? EXCLUDE
)

option(COMPILE_KERNELS "Compile numba's kernels on installing, and not at the first start" ON)
if(COMPILE_KERNELS)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  install(CODE "execute_process(
    COMMAND \"${Python3_EXECUTABLE}\" -m gaze_ros.offline.precompile
    WORKING_DIRECTORY \"\$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${python_install_dir}\")")
endif()
