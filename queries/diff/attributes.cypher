// id: diff/attributes
// title: The attributes of some modules
// parameters: $modules (element ids)
MATCH (module:Module) WHERE elementId(module) IN $modules
RETURN [name IN keys(module) WHERE name STARTS WITH 'attr_' | [substring(name, 5), module[name]]] AS attributes
ORDER BY module.index
