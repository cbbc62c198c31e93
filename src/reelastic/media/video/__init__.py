"""From decoded pictures to encoded video and still images."""
