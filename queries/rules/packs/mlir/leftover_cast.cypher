// id: mlir/leftover-cast
// title: A conversion left an unrealized_conversion_cast behind
// severity: warning
// A dialect conversion bridges old and new types with these casts, and no backend can translate one. Between two
// conversions they are normal. At the end of a pipeline, the op beside the cast was not converted, or
// reconcile-unrealized-casts has not run.
MATCH (cast:Op {name: 'builtin.unrealized_conversion_cast'})
RETURN cast, 'an unrealized cast is left' + coalesce(', to ' + cast.types[0], '') AS message
