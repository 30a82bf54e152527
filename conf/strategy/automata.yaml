# For systems with state: explores toward new replies, learns an automaton, and tries its counterexamples.
name: automata
