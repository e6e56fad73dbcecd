# The gaze targets of the two people in the demo recording. Without `frame`, positions are in
# the camera's optical frame: x right, y down and z forward, in meters.
cup: {shape: sphere, position: [0.0, 0.22, 0.3], radius: 0.05}
lamp: {shape: sphere, position: [0.0, -0.32, 0.0], radius: 0.07}
shelf: {shape: box, position: [0.48, 0.0, -0.05], size: [0.46, 0.3, 0.1]}
monitor: {shape: screen, position: [-0.48, 0.0, 0.0], size: [0.48, 0.27], pixels: [1920, 1080]}
