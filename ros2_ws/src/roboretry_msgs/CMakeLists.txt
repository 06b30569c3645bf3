cmake_minimum_required(VERSION 3.12)
project(roboretry_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

set(dependencies action_msgs builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(dependency ${dependencies})
  find_package(${dependency} REQUIRED)
endforeach()

# rosidl takes an interface's kind from the name of its folder, and ours all sit in msg/.
set(interfaces)
foreach(kind msg srv action)
  file(GLOB files CONFIGURE_DEPENDS msg/*.${kind})
  foreach(file ${files})
    get_filename_component(name ${file} NAME)
    configure_file(${file} sorted/${kind}/${name} COPYONLY)
    list(APPEND interfaces ${CMAKE_CURRENT_BINARY_DIR}/sorted:${kind}/${name})
  endforeach()
endforeach()
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${dependencies})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
