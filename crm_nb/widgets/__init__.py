"""Live views: one front end (`form`), and the explorers and the workbench that are built on it."""
