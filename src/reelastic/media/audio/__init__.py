"""From decoded audio to encoded tracks."""
