-- name: leases_all
SELECT name, owner, CASE WHEN expires_at > {now} THEN 1 ELSE 0 END FROM redoubt_leases ORDER BY name

-- name: leases_renew
UPDATE redoubt_leases SET expires_at = {later :term} WHERE owner = :owner

-- name: leases_add
INSERT INTO redoubt_leases (name, owner, expires_at) VALUES (:name, :owner, {later :term}) {or_ignore name}

-- name: leases_take
UPDATE redoubt_leases SET owner = :owner, expires_at = {later :term}
WHERE name = :name AND expires_at <= {now}

-- name: leases_release
DELETE FROM redoubt_leases WHERE name = :name AND owner = :owner

-- name: leases_forget
DELETE FROM redoubt_leases WHERE name = :name AND expires_at <= {now}
