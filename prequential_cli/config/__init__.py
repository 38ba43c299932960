"""YAML configs: reading, checking and their JSON schema."""
