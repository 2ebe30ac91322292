// id: cookbook/unused
// title: Unused arguments
MATCH (value:Argument)
WHERE NOT (value)-[:FLOWS_TO]->() AND NOT (value)<-[:WRITES|MAY_WRITE]-()
RETURN value
