<?xml version="1.0" encoding="UTF-8"?>
<!-- For Fast DDS 3. A lost message is sent again at the writer's next heartbeat, by default 3 s on. -->
<profiles xmlns="http://www.eprosima.com">
  <data_writer profile_name="roboretry" is_default_profile="true">
    <times>
      <heartbeat_period><sec>0</sec><nanosec>30000000</nanosec></heartbeat_period>
    </times>
  </data_writer>
</profiles>
