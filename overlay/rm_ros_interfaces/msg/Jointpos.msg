float32[] joint
bool follow
float32 expand
uint8 dof
