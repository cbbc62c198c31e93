"""Names, playlists, manifests and content protection for finished media."""
