# What one person looks at. Points are in the frame of the AttentionArray's header, in metres.

# As in Gaze.
string id

# A declared target's name, "robot", "person_<id>", or empty for nothing.
string target

# From 0 to 1: the probability of that answer, also when it is "nothing".
float32 probability

# Seconds for which the answer has held, not counting glances away and blinks as a change.
float32 dwell

# Where the gaze starts: between the eyes.
geometry_msgs/Point origin

# Where it ends: on the target or, without one, in the depth image. TF has it as focus_<id>.
bool has_point
geometry_msgs/Point point

# On a screen: x from its left edge and y from its top, with pixel centres at whole numbers.
bool has_pixel
float32[2] pixel

# True between the start and the end of an eye_contact event.
bool eye_contact

# The probability that the target is the robot, in this image alone.
float32 eye_contact_probability
