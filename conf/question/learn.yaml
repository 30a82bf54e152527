# How does it behave? The automaton that its runs suggest, as SMV and as a drawing.
name: learn
