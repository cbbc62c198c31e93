"""A job's stages, shared by the durable workflow and the command line. It knows no database."""
