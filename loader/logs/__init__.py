"""The IR-independent stages of reading a pass log: `preprocess`, then `splitter`, then `state_reconstruction`."""
