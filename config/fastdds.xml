<?xml version="1.0" encoding="UTF-8"?>
<!--
  Lets Fast DDS pass large images between processes on one machine. Its default shared-memory
  segment of 512 kB is smaller than one image, so best-effort frames are lost. The publisher's
  segment is the one in use: for the driver, set FASTRTPS_DEFAULT_PROFILES_FILE (Humble, Jazzy)
  or FASTDDS_DEFAULT_PROFILES_FILE (Kilted and later) to this file.

  No network transport is added, so ROS_AUTOMATIC_DISCOVERY_RANGE and ROS_LOCALHOST_ONLY hold.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
      <!-- A new participant often misses the discovery reply, and waits this period (default 3 s). -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>500000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
      <useBuiltinTransports>true</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
