# One person's gaze. 3D values are in the frame of the GazeArray's header: the camera's optical
# frame, with x right, y down and z forward. Pixel centres lie at whole numbers. Where there is
# a value per eye, the eye on the left of the image comes first.
#
# A head-only estimate (a profile, a distant or an occluded face) has no eye landmarks: eyes_seen is
# false, pupils and openness are NaN, and direction is that of the head. All other fields are valid.

# Stays the same while the person is tracked. TF has the frames face_<id> and gaze_<id>.
string id

# The sellion (the deepest point of the bridge of the nose), in metres.
geometry_msgs/Point origin

# Unit vector from the eyes towards what they look at. z < 0 for someone who faces the camera.
geometry_msgs/Vector3 direction

# Degrees. 68% of angular errors are expected to fall within it. Without eyes_seen it is over 25,
# because it includes how far the eyes deviate from the head's direction.
float32 sigma

# Square degrees, 2x2, row by row: the error along the x and y axes of gaze_orientation.
float32[4] covariance

# The axes of gaze_<id> (REP 155): z along the gaze, x to the person's right, y down.
geometry_msgs/Quaternion gaze_orientation

# The axes of face_<id> (REP 155): x out of the face, z towards the scalp.
geometry_msgs/Quaternion head_orientation

# The face's x, y, width and height, in pixels.
float32[4] box

# x and y of one pupil, then of the other, in pixels. NaN in a head-only estimate.
float32[4] pupils

# From 0 (shut) to 1 (wide open). NaN in a head-only estimate: unknown, not shut.
float32[2] openness

# From 0 to 1: how well the landmarks fit a face or, without landmarks, that this is a head.
float32 confidence

# False: colour alone was used, and the distance assumes a face of average size.
bool depth_used

# False: the eyes are shut, hidden, too small or averted, and direction is that of the head.
bool eyes_seen

# The personal calibration that corrected direction; empty for none.
string profile

# direction before that correction.
geometry_msgs/Vector3 raw_direction

# Metres along direction to the first surface in the depth image. 0: it meets none, or no
# attention_node is running.
float32 surface_distance
