// id: triton-ascend/flag
// title: A synchronisation flag is outside 0 to 14
// severity: warning
// examines: hivm.hir.sync_block_set, hivm.hir.sync_block_wait
// This is AnalyzeFlag. Like upstream, it looks only at constant flags.
MATCH (sync:Op)
WHERE sync.name IN ['hivm.hir.sync_block_set', 'hivm.hir.sync_block_wait'] AND NOT 0 <= sync.attr_static_flag_id <= 14
RETURN sync, 'flag ' + sync.attr_static_flag_id + ' is outside 0 to 14, so the module falls back' AS message
