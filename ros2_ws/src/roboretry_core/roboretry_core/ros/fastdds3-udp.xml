<?xml version="1.0" encoding="UTF-8"?>
<!-- As fastdds3.xml, and the process listens on UDP alone. dds.py says why. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="roboretry" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
    </rtps>
  </participant>
  <data_writer profile_name="roboretry" is_default_profile="true">
    <times>
      <heartbeat_period><sec>0</sec><nanosec>30000000</nanosec></heartbeat_period>
    </times>
  </data_writer>
</profiles>
