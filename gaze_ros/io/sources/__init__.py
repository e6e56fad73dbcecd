"""Frame sources: time synchronization and assembly of RGB-D frames."""
