cmake_minimum_required(VERSION 3.12)
project(rm_ros_interfaces)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} msg/Gripperset.msg msg/Jointpos.msg)
ament_package()
