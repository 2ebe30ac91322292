// id: dependence/function-edges
// title: Each node of a function, with the nodes that follow it, forward by default
// parameters: $units (ids); $memory, $control, $possible, $stop_nodes and $excluded (as in dependence/closure)
// placeholder: ARROW_START = -
// placeholder: ARROW_END = ->
// placeholder: MEMORY_EDGE = MEMORY_FLOWS_TO
// placeholder: IS_FOLLOWED = coalesce(edge.possible, $memory OR $control OR $possible)
MATCH (unit:Unit)-[:CONTAINS*0..]->(node) WHERE unit.id IN $units AND node.owner = unit.id
WITH DISTINCT node
RETURN collect([node.order, elementId(node), [
  (node)«ARROW_START»[edge:FLOWS_TO|CONTROLS|«MEMORY_EDGE»]«ARROW_END»(next)
  WHERE «IS_FOLLOWED» AND NOT elementId(node) IN $stop_nodes AND NOT elementId(next) IN $excluded | next.order
]]) AS nodes
