-- What operators look at. The outbox and the inbox give the same columns.

-- macro: outbox_listing
SELECT id, {micros created_at}, NULL, topic, msg_key, msg_type, destination, status, attempts,
  generation, discard_requested, {micros updated_at}, {micros next_attempt_at}, last_error, place,
  {age sent_at}
FROM redoubt_outbox

-- macro: inbox_listing
SELECT row_id, created_micros, source, topic, msg_key, msg_type, NULL, status, attempts,
  generation, CASE WHEN status LIKE 'DISCARD%' THEN 1 ELSE 0 END, {micros updated_at},
  {micros next_attempt_at}, last_error, CASE WHEN handler IS NOT NULL THEN COALESCE(place, 'inbox') END,
  NULL
FROM redoubt_inbox

-- macro: filter
({unset :topic} OR topic = :topic) AND ({unset :key} OR msg_key = :key)
  AND ({unset :type} OR msg_type = :type) AND ({unset :status} OR status = :status)
  AND ({unset :part} OR {contains last_error})
  AND ({unset :since} OR $1 >= :since) AND ({unset :until} OR $1 < :until)

-- name: outbox_by_id
{outbox_listing} WHERE id IN (:ids) ORDER BY id

-- name: inbox_by_id
{inbox_listing} WHERE row_id IN (:ids) ORDER BY row_id

-- name: outbox_latest
{outbox_listing} WHERE {filter {micros created_at}} ORDER BY id DESC LIMIT :limit

-- name: inbox_latest
{inbox_listing} WHERE {filter created_micros} ORDER BY row_id DESC LIMIT :limit

-- name: outbox_page
{outbox_listing} WHERE {filter {micros created_at}} AND work IS NOT NULL AND id > :row
ORDER BY id LIMIT :limit

-- name: outbox_confirmed
{outbox_listing} WHERE {filter {micros created_at}} AND status = 'CONFIRMED' AND id > :row
ORDER BY id LIMIT :limit

-- name: inbox_page
{inbox_listing} WHERE {filter created_micros} AND handler IS NOT NULL
  AND row_id >= :row AND (row_id, created_micros, source) > (:row, :created, :source)
ORDER BY row_id, created_micros, source LIMIT :limit

-- name: outbox_counts
SELECT topic, status, count(*), {age min(CASE WHEN work IS NOT NULL THEN created_at END)}
FROM redoubt_outbox GROUP BY topic, status

-- name: inbox_counts
SELECT topic, status, count(*), {age min(CASE WHEN handler IS NOT NULL THEN received_at END)}
FROM redoubt_inbox GROUP BY topic, status

-- name: outbox_errors
SELECT last_error, count(*) FROM redoubt_outbox
WHERE {any_work} AND topic = :topic AND last_error IS NOT NULL
GROUP BY last_error ORDER BY 2 DESC, 1 LIMIT :limit

-- name: inbox_errors
SELECT last_error, count(*) FROM redoubt_inbox
WHERE handler IS NOT NULL AND topic = :topic AND last_error IS NOT NULL
GROUP BY last_error ORDER BY 2 DESC, 1 LIMIT :limit

-- name: outbox_places
SELECT place, count(*) FROM redoubt_outbox WHERE {any_work} AND topic = :topic AND place IS NOT NULL
GROUP BY place

-- name: inbox_places
SELECT COALESCE(place, 'inbox'), count(*) FROM redoubt_inbox WHERE handler IS NOT NULL AND topic = :topic
GROUP BY place

-- name: inbox_set_aside
SELECT topic, count(*) FROM redoubt_rejects GROUP BY topic

-- macro: outbox_same_key
{by_key} AND topic = :topic AND msg_key = :key

-- macro: inbox_same_key
redoubt_inbox WHERE handler IS NOT NULL AND source = :source AND topic = :topic AND msg_key = :key

-- name: outbox_story
SELECT payload, headers FROM redoubt_outbox WHERE id = :row;
SELECT max(id) FROM {outbox_same_key} AND id < :row;
SELECT count(*) FROM {outbox_same_key} AND id > :row;
SELECT id FROM {outbox_same_key} AND id > :row ORDER BY id LIMIT :limit

-- name: inbox_story
SELECT payload, headers FROM redoubt_inbox WHERE {this_entry};
SELECT after_row FROM redoubt_inbox WHERE {this_entry};
SELECT count(*) FROM {inbox_same_key} AND row_id > :row;
SELECT row_id FROM {inbox_same_key} AND row_id > :row ORDER BY row_id LIMIT :limit
