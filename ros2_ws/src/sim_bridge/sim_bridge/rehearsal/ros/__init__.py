"""The stand-ins' topics, services and actions, with the QoS of the programs that they follow."""
