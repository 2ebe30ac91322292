// Accessors for node keys, which have the form `UNIT_INDEX.ORDER[.LINE]`. Both return strings.

export const getUnitIndex = (key) => key.split(".")[0];

/** Return undefined in IR that has no lines. */
export const getKeyLine = (key) => key.split(".")[2];
