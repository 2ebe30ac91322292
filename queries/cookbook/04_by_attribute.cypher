// id: cookbook/by-attribute
// title: Ops by attribute value
MATCH (compare:Op {name: 'arith.cmpi'})
WHERE compare.attr_predicate IN ['slt', 'sle']
RETURN compare
