// id: cycles/pivot-reachability
// title: The descendants and the ancestors of each pivot, within its window and its partition
// parameters: $searches (lists of: the pivot's element id, window index, partition), $windows (maps of low, high, partitions)
// placeholder: EDGE_TYPE = FLOWS_TO
// placeholder: RANK = order
// placeholder: EDGE_PREDICATE = true
// placeholder: NODE_PREDICATE = true
// A window's `partitions` has one entry for each of its ranks, or is null while all its nodes are in one partition.
UNWIND range(0, size($searches) - 1) AS search_index
WITH search_index, $searches[search_index] AS search
WITH search_index, search[0] AS id, $windows[search[1]] AS window, search[2] AS partition
WITH search_index, id, partition, window.low AS low, window.high AS high, window.partitions AS partitions
MATCH (pivot) WHERE elementId(pivot) = id
CALL (pivot, low, high, partition, partitions) {
  MATCH (pivot) (()-[edge:«EDGE_TYPE»]->(node) WHERE low <= node.«RANK» <= high
    AND (partitions IS NULL OR partitions[node.«RANK» - low] = partition)
    AND («EDGE_PREDICATE») AND («NODE_PREDICATE»))+ (descendant)
  WITH DISTINCT descendant
  RETURN collect(descendant.«RANK») AS descendants
}
CALL (pivot, low, high, partition, partitions) {
  MATCH (pivot) (()<-[edge:«EDGE_TYPE»]-(node) WHERE low <= node.«RANK» <= high
    AND (partitions IS NULL OR partitions[node.«RANK» - low] = partition)
    AND («EDGE_PREDICATE») AND («NODE_PREDICATE»))+ (ancestor)
  WITH DISTINCT ancestor
  RETURN collect(ancestor.«RANK») AS ancestors
}
RETURN collect([search_index, descendants, ancestors]) AS results
