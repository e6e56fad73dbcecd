"""Image encodings and image_transport codecs."""
