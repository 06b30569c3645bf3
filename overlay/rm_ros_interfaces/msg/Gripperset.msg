uint16 position
bool block
uint16 timeout
