"""The API's types, as they travel."""
