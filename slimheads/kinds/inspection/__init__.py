"""Pass or reject. It builds on classes, one of which is the good one."""
