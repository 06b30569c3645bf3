cmake_minimum_required(VERSION 3.12)
project(interbotix_xs_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/JointGroupCommand.msg
  msg/JointSingleCommand.msg
  srv/RobotInfo.srv
)
ament_package()
