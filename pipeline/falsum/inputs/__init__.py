"""What a search may try: stimuli, parameterizations, input rules and repair."""
