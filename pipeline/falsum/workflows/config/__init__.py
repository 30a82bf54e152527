"""The YAML files of conf/, built in or the user's, read without Hydra."""
