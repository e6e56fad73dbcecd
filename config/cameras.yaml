# Presets for `ros2 launch gaze_ros gaze.launch.py camera:=NAME`.
#
# Each lists the driver's default topics. `rgb` and `depth` are relative to `driver_namespace`,
# which the launch argument of that name replaces. CameraInfo is read from each image's namespace.
# `parameters` go to gaze_node, `fixed_frame` to RViz, and `hint` is logged at startup.

kinect_v1:
  fixed_frame: kinect_rgb
  driver_namespace: /kinect
  rgb: image_raw
  depth: depth/image_raw
  hint: >-
    kinect_ros2's depth is not registered. It is used once TF joins kinect_rgb to kinect_depth.

kinect_v2:
  fixed_frame: kinect2_rgb_optical_frame
  driver_namespace: /kinect2
  rgb: qhd/image_color_rect
  depth: qhd/image_depth_rect

azure_kinect:
  fixed_frame: rgb_camera_link
  driver_namespace: /
  rgb: rgb/image_raw
  depth: depth_to_rgb/image_raw
  hint: >-
    Start the driver with fps:=30 depth_mode:=NFOV_UNBINNED. It sends 5 frames a second by
    default, and at most 15 in its default depth mode.

openni2:
  fixed_frame: camera_rgb_optical_frame
  driver_namespace: /camera
  rgb: rgb/image_raw
  # Every version has this topic; depth/image_raw became depth_raw/image in 2.2.
  depth: depth/image

realsense:
  fixed_frame: camera_color_optical_frame
  driver_namespace: /camera/camera
  rgb: color/image_raw
  depth: aligned_depth_to_color/image_raw
  hint: Start the driver with align_depth.enable:=true and enable_sync:=true.

orbbec:
  fixed_frame: camera_color_optical_frame
  driver_namespace: /camera
  rgb: color/image_raw
  depth: depth/image_raw

zed:
  fixed_frame: zed_left_camera_frame_optical
  driver_namespace: /zed/zed_node
  rgb: rgb/color/rect/image
  depth: depth/depth_registered

oak_d:
  fixed_frame: oak_rgb_camera_optical_frame
  driver_namespace: /oak
  rgb: rgb/image_raw
  depth: stereo/image_raw

gazebo:
  fixed_frame: camera_optical_frame
  driver_namespace: /rgbd_camera
  rgb: image
  depth: depth_image
  hint: >-
    Bridge image, depth_image, camera_info and /clock, and pass use_sim_time:=true. Gazebo labels
    images with the sensor's x-forward frame unless its <camera> has an <optical_frame_id>.

usb_cam:
  fixed_frame: camera
  driver_namespace: /camera1
  rgb: image_raw
  parameters:
    depth_mode: none

webcam:
  fixed_frame: camera
  driver_namespace: /
  rgb: image_raw
  parameters:
    depth_mode: none
  hint: >-
    For usb_cam's own launch file, use camera:=usb_cam. For `ros2 run usb_cam usb_cam_node_exe`,
    RViz needs fixed_frame:=default_cam.
