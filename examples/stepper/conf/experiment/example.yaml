model:
  name: stepper
  simulator: door.py:Door
  inputs:
    event: [tick, open, close, call, arrive, blocked]
  horizon: 29
requirement:
  formula: 'always(moving implies door != "open")'
