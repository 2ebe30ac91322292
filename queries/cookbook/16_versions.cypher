// id: cookbook/versions
// title: The passes that changed each function (with `--at all`)
MATCH (:Function)-[:NEXT]->(version:Function)<-[:CONTAINS]-(module:Module)
WHERE module.index = version.first
RETURN version.name AS function, module.index AS module, module.pass AS pass
ORDER BY function, module
