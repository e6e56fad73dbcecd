# Something starts or ends. Every start is followed by one end with the same kind, ids and target.

string EYE_CONTACT=eye_contact
string FIXATION=fixation
string BLINK=blink
string MUTUAL_GAZE=mutual_gaze
string JOINT_ATTENTION=joint_attention
# During a calibration: the person should look at the target from the start until the end.
string CALIBRATION_PROMPT=calibration_prompt

# When it started or ended, which is a little before it could be told from noise.
std_msgs/Header header

string kind

# True for the start, false for the end.
bool started

# One person, or two for mutual gaze and joint attention.
string[] ids

# What is looked at, as in Attention. Empty for blinks and mutual gaze.
string target

# At the end: how many seconds it lasted.
float32 duration
