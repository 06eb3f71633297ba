"""Live diagrams. Controls give a state, and the state gives a picture and its tables."""
