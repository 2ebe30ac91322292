// id: source/layout
// title: The ids of a module's top-level units in order
// parameters: $module (element id)
MATCH (module:Module) WHERE elementId(module) = $module
RETURN module.parts AS parts
