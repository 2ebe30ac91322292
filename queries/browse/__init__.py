"""The queries behind interactive browsing: a module's outline, the details of one node, and small graph views."""
