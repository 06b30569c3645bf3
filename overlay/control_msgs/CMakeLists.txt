cmake_minimum_required(VERSION 3.12)
project(control_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/GripperCommand.action
  action/ParallelGripperCommand.action
  msg/GripperCommand.msg
  DEPENDENCIES sensor_msgs
)
ament_package()
