"""Generated from plugin.proto by proto/generate."""
