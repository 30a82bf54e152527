"""The engine on binary decision diagrams: reachability, fair CTL, LTL and COMPUTE."""
