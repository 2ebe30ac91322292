// id: analyses/module-units
// title: The ids of the top-level units of each module in $modules, in source order
// parameters: $modules (element ids)
UNWIND $modules AS id
MATCH (module:Module) WHERE elementId(module) = id
RETURN collect([module.index, module.parts]) AS modules
