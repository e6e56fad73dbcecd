# Everyone in one image. It is published for every image, also when nobody is there.

# The image's stamp, and the camera's optical frame.
std_msgs/Header header

# False: there was no usable CameraInfo, so the field of view is a guess.
bool calibrated

Gaze[] gazes
