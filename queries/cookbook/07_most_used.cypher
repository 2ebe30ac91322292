// id: cookbook/most-used
// title: The values with the most uses
MATCH (value)-[use:FLOWS_TO]->(:Op)
WHERE use.operand IS NOT NULL
RETURN value, count(*) AS uses
ORDER BY uses DESC LIMIT 10
