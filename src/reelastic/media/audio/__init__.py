"""From decoded sound to encoded tracks."""
