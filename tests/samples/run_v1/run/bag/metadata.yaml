rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 8700000000
  files:
  - duration:
      nanoseconds: 8700000000
    message_count: 711
    path: bag.mcap
    starting_time:
      nanoseconds_since_epoch: 2000000000
  message_count: 711
  relative_file_paths:
  - bag.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 2000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 2
    topic_metadata:
      name: /roboretry/slots
      offered_qos_profiles: ''
      serialization_format: cdr
      type: roboretry_msgs/msg/Slots
      type_description_hash: 
        RIHS01_bb161e252176fc9d2c99b46e3afe794cc94b1eb8b75a12d3a634457913ef5e1d
  - message_count: 4
    topic_metadata:
      name: /roboretry/attempt
      offered_qos_profiles: ''
      serialization_format: cdr
      type: roboretry_msgs/msg/AttemptState
      type_description_hash: 
        RIHS01_2a27238a80e82deac94dc3dfaecf9631dd15a5bb9f86e0df147b6777ef82e727
  - message_count: 69
    topic_metadata:
      name: /clock
      offered_qos_profiles: ''
      serialization_format: cdr
      type: rosgraph_msgs/msg/Clock
      type_description_hash: 
        RIHS01_692f7a66e93a3c83e71765d033b60349ba68023a8c689a79e48078bcb5c58564
  - message_count: 69
    topic_metadata:
      name: /front/color/camera_info
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/CameraInfo
      type_description_hash: 
        RIHS01_b3dfd68ff46c9d56c80fd3bd4ed22c7a4ddce8c8348f2f59c299e73118e7e275
  - message_count: 69
    topic_metadata:
      name: /front/color/image_raw
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/Image
      type_description_hash: 
        RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
  - message_count: 69
    topic_metadata:
      name: /front/depth/image_raw
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/Image
      type_description_hash: 
        RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
  - message_count: 69
    topic_metadata:
      name: /joint_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 69
    topic_metadata:
      name: /wrist/color/image_raw
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/Image
      type_description_hash: 
        RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
  - message_count: 7
    topic_metadata:
      name: /roboretry/chunk_request
      offered_qos_profiles: ''
      serialization_format: cdr
      type: roboretry_msgs/msg/ChunkRequest
      type_description_hash: 
        RIHS01_9850fd800c7a3b6e6019ccbc2f2b0d75e9cb30fd013d593cc5ec01347cefdd98
  - message_count: 69
    topic_metadata:
      name: /tf
      offered_qos_profiles: ''
      serialization_format: cdr
      type: tf2_msgs/msg/TFMessage
      type_description_hash: 
        RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
  - message_count: 69
    topic_metadata:
      name: /wrist/color/camera_info
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/CameraInfo
      type_description_hash: 
        RIHS01_b3dfd68ff46c9d56c80fd3bd4ed22c7a4ddce8c8348f2f59c299e73118e7e275
  - message_count: 69
    topic_metadata:
      name: /wrist/depth/image_raw
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/Image
      type_description_hash: 
        RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
  - message_count: 7
    topic_metadata:
      name: /roboretry/action_chunk
      offered_qos_profiles: ''
      serialization_format: cdr
      type: roboretry_msgs/msg/ActionChunk
      type_description_hash: 
        RIHS01_7d5409f6caca4f285198452e7e79e8075ca48bc84cf9174d461305d79be4a2e8
  - message_count: 67
    topic_metadata:
      name: /roboretry/executed_action
      offered_qos_profiles: ''
      serialization_format: cdr
      type: roboretry_msgs/msg/ExecutedAction
      type_description_hash: 
        RIHS01_808a07307e8481a22521348d30ef36750da7c3f5a9e8f9162c486359954992ca
  - message_count: 2
    topic_metadata:
      name: /roboretry/verdict
      offered_qos_profiles: ''
      serialization_format: cdr
      type: roboretry_msgs/msg/Verdict
      type_description_hash: 
        RIHS01_ec6cc370f5e80c4e7ee28fe2d2de19a7126c9f6e4dd535b0b6b7eb3d79066736
  - message_count: 1
    topic_metadata:
      name: /roboretry/diagnosis
      offered_qos_profiles: ''
      serialization_format: cdr
      type: roboretry_msgs/msg/Diagnosis
      type_description_hash: 
        RIHS01_893ef7df9e26c4254161efd18111b7c0d4f12d173435d9e9c5688825325f7e92
  version: 8
