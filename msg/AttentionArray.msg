# What everyone in one image looks at. It is published for every GazeArray.

# The image's stamp, and the camera's optical frame.
std_msgs/Header header

Attention[] attentions

# Targets that were left out, because TF does not say where their frame was.
string[] unplaced
