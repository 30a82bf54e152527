"""The one way to start, talk to and end a child process, on every platform."""
