-- name: rejects_add
INSERT INTO redoubt_rejects (kafka_topic, kafka_partition, kafka_offset, record_micros, source, topic,
  reason, record_key, record_value, record_headers, received_at)
VALUES (:kafka_topic, :partition, :offset, :time, :source, :topic, :reason, :key, :value, :headers, {now})
{or_ignore topic}

-- name: inbox_rung
-- The row's own due time includes the grace, after which it runs without a record.
UPDATE redoubt_inbox SET next_attempt_at = {now}, version = version + 1
WHERE {this_entry} AND status = 'RETRYING' AND attempts = :attempts AND place IS NOT NULL
  AND next_attempt_at <= {later :grace}

-- name: notices_add
DELETE FROM redoubt_notices WHERE {this_entry};
INSERT INTO redoubt_notices (row_id, created_micros, source, version, due_at)
VALUES (:row, :created, :source, :version, {now})

-- name: notices_due
SELECT {entry_ref} FROM redoubt_notices LEFT JOIN redoubt_inbox USING (row_id, created_micros, source)
WHERE due_at <= {now} LIMIT :limit

-- name: notices_claim
UPDATE redoubt_notices SET due_at = {later :wait}
WHERE {this_entry} AND version <= :version AND due_at <= {now}

-- name: notices_clear
DELETE FROM redoubt_notices WHERE {this_entry} AND version <= :version
