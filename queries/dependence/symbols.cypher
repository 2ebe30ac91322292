// id: dependence/symbols
// title: The functions and module-level ops, with their visibility and the symbols that they use
// parameters: $units (ids), $first, $last (module indices)
// placeholder: DECLARED_INPUTS = []
MATCH (callee:Unit) WHERE callee.id IN $units
RETURN collect([
  [elementId(callee), callee.id, callee.order], coalesce(callee.group, callee.id),
  CASE WHEN callee:Function THEN callee.name ELSE toStringOrNull(callee.attr_sym_name) END,
  coalesce(callee.op, callee.name), callee:Function, callee:Function AND callee.declaration IS NULL,
  coalesce(callee.attr_sym_visibility, 'public') = 'public'
    AND NOT coalesce(toStringOrNull(callee.attr_linkage), '') =~ '.*(internal|private).*'
    AND NOT coalesce(callee.text, '') =~ '[^@"]* (internal|private) .*',
  coalesce(toStringOrNull(callee.attr_linkage), callee.text, '') =~ '([^@"]*[ <])?(weak|linkonce)([ >].*)?',
  'ACCESSES' IN coalesce(callee.edge_types, []), 'CONTROLS' IN coalesce(callee.edge_types, []),
  COLLECT {
    MATCH (callee:Function)-[:CONTAINS]->(block:Block {region: 0, index: 0})
    WHERE EXISTS { (callee)<-[:CALLS|REFERS_TO]-() }
    MATCH (block)-[:CONTAINS]->(parameter:Argument)
    RETURN [elementId(parameter), parameter.owner, parameter.order, parameter.type] ORDER BY parameter.index
  } + «DECLARED_INPUTS»,
  [(callee)-[use:CALLS]->(target) WHERE use.first <= $last AND $first <= use.last | [use.site, target.id]],
  [(callee)-[use:REFERS_TO]->(target) WHERE use.first <= $last AND $first <= use.last | [use.site, target.id]]
]) AS symbols
