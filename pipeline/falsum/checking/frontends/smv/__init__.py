"""The SMV front end: text, syntax tree, flat model, circuit; and the plain interpreter."""
