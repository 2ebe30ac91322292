// id: programs/programs-by-id
// title: The completely loaded programs with the given ids
// parameters: $ids (program ids)
MATCH (program:Explorer:Program) WHERE program.id IN $ids
RETURN collect(program {.*, loaded: program.loaded.epochSeconds, element_id: elementId(program)}) AS programs
