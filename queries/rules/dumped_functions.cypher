// id: rules/dumped-functions
// title: The names of the functions in a module's own dump files, or null if it does not record them
// parameters: $module (element id)
MATCH (module:Module) WHERE elementId(module) = $module
RETURN module.dumped AS functions
