"""Load IR files into the graph: readers turn text into plain records, and one writer stores them."""
