// id: loops/cycle-ops
// title: The ops with some orders in some units
// parameters: $units (ids), $orders_by_group (keyed by the unit's id, or its group, as a string)
MATCH (unit:Unit) WHERE unit.id IN $units
WITH unit, coalesce(unit.group, unit.id) AS group
WITH unit, group, $orders_by_group[toString(group)] AS orders WHERE orders IS NOT NULL
MATCH (unit)-[:CONTAINS*0..]->(op:Op) WHERE op.owner = unit.id AND op.order IN orders
RETURN collect(DISTINCT [group, op.order, CASE WHEN unit:Function THEN unit.name END, op.name, op.line, op.magic]) AS ops
