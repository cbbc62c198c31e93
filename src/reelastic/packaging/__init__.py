"""HLS, DASH and Smooth manifests, and content protection."""
