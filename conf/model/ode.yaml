# Your differential equation, rhs(t, x, **values) -> derivatives, with events.
name: ode
rhs: ???  # file.py:name
states: {}  # initial values, or ranges to search, as in {height: [1, 2], speed: 0}
events: []  # each {when: file.py:name, then: file.py:name, direction: -1, 0 or 1}; terminal: true in place of then
observe: null  # file.py:name of a function that gives more outputs
inputs: {}
parameters: {}
constraints: []
horizon: ???
step: ???
method: RK45  # or RK23, DOP853, and for stiff systems Radau, BDF, LSODA
rtol: 1e-7
atol: 1e-9
