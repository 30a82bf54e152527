"""From the YAML files of conf/, built in or the user's, and overrides to a checked `Config`."""
