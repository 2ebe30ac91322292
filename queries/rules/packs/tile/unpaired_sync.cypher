// id: tile/unpaired-sync
// title: A sync is set and not waited for, or waited for and not set
// severity: error
// examines: SYNC_SRC, SYNC_DST
// In a leaf, the sets and waits of one event between two pipes alternate, and the last is a wait.
MATCH (sync:Op) WHERE sync.name IN ['SYNC_SRC', 'SYNC_DST']
WITH sync ORDER BY sync.order
WITH sync.owner AS leaf, sync.attr_sync_pipe_id AS source, sync.attr_sync_trig_pipe AS target, sync.attr_sync_event_id AS event,
  sync.attr_sync_core_type AS core, collect(sync) AS syncs
UNWIND range(0, size(syncs) - 1) AS index
WITH source, target, event, syncs[index] AS sync,
  CASE WHEN syncs[index].name = 'SYNC_SRC' THEN syncs[index + 1] WHEN index > 0 THEN syncs[index - 1] END AS paired_sync
WHERE paired_sync IS NULL OR paired_sync.name = sync.name
RETURN sync, coalesce('event ' + event + ' from pipe ' + source + ' to pipe ' + target, 'its event')
  + CASE sync.name WHEN 'SYNC_SRC' THEN ' is set, and not waited for' ELSE ' is waited for, and not set' END AS message
