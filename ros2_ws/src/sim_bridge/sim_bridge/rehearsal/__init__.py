"""Simulated arms behind a real driver's topics, to try a profile on before any robot moves.

The stand-ins follow each driver's own source, and share no names or conversions with
`robot_bridge.drivers`, so that a mistake there shows here.
"""
