// id: programs/programs
// title: Every completely loaded program
MATCH (program:Explorer:Program)
RETURN collect(program {.*, loaded: program.loaded.epochSeconds, element_id: elementId(program)}) AS programs
