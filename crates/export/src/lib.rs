//! Writes an environment as an image or as another tool's file.
