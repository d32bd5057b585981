"""CGP-LiNGAM and the structural VAR, on shared parts."""
