// id: browse/module_units
// title: The top-level units of some modules, and the lines at which each module's dump prints its units
// parameters: $modules (element ids)
UNWIND $modules AS element_id
MATCH (module:Module) WHERE elementId(module) = element_id
RETURN collect([module.index, module.parts, coalesce(module.printed, []), coalesce(module.printed_at, [])]) AS modules
