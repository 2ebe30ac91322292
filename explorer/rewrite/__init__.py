"""Writing a module as a pass would transform it. The graph determines the edits; all other text is unchanged."""
