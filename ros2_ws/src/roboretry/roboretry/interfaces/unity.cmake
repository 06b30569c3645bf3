# Compiles each C++ type support library as one file, since nearly all of the time goes on the
# headers that its files share. The C files and those for introspection collide if they are joined.
function(roboretry_join_cpp_sources)
  foreach(support c cpp fastrtps_c fastrtps_cpp)
    set(target ${PROJECT_NAME}__rosidl_typesupport_${support})
    if(TARGET ${target})
      set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    endif()
  endforeach()
endfunction()

if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.19)
  cmake_language(DEFER CALL roboretry_join_cpp_sources)
endif()
